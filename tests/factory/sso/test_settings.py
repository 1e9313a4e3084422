import runpy

import pytest

from factory.settings import sso
from factory.sso import doctor

WHOLE = {
    "ISSUER": "https://id.example.com/",
    "CLIENT_ID": "headrace",
    "CLIENT_SECRET": "s3cret",
    "ROLES": "a=admin",
}


@pytest.fixture
def read(monkeypatch):
    def read(**given):
        for name, value in given.items():
            monkeypatch.setenv(f"HEADRACE_OIDC_{name}", value)
        return runpy.run_path(sso.__file__)

    return read


def test_groups_may_be_paths_or_have_signs_in_them(read):
    found = read(
        **WHOLE | {"ROLES": "/data/on call = Viewer@Prod, cn=a@b=editor,\ncn=a@b=viewer@x,"}
    )
    assert found["OIDC_ROLES"] == {
        "/data/on call": {"prod": "viewer"},
        "cn=a@b": {"": "editor", "x": "viewer"},
    }
    assert found["OIDC_ISSUER"] == WHOLE["ISSUER"]


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"CLIENT_SECRET": "s3cret"}, "also needs HEADRACE_OIDC_ISSUER, "),
        (WHOLE | {"ROLE_CLAIM": "roles"}, "ROLE_CLAIM is no setting"),
        (WHOLE | {"ISSUER": "http://id.example.com"}, "Only loopback"),
        (WHOLE | {"ISSUER": "https://id.example.com/.well-known/openid-configuration"}, "issuer"),
        (WHOLE | {"ROLES": ","}, "names no group"),
        (WHOLE | {"ROLES": "a=owner"}, "not 'a=owner'"),
        (WHOLE | {"ROLES": "a=viewer@no_name"}, "a factory's name"),
        (WHOLE | {"ROLES": "a=admin@prod"}, "whole server"),
        (WHOLE | {"ROLES": "a=viewer@prod,a=admin"}, "whole server"),
        (WHOLE | {"ROLES": "a=viewer@prod,a=editor@Prod"}, "two roles in prod"),
        (WHOLE | {"RECHECK_SECONDS": "0"}, "whole number"),
    ],
)
def test_a_half_made_configuration_stops_the_command(read, given, said):
    with pytest.raises(SystemExit, match=said) as stopped:
        read(**given)
    assert "s3cret" not in str(stopped.value)


def test_passwords_stay_on_without_a_provider(read, monkeypatch):
    monkeypatch.setenv("HEADRACE_PASSWORDS", "off")
    with pytest.raises(SystemExit, match="only with single sign-on"):
        read()


def test_the_missing_extra_is_named(read, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(SystemExit, match=r"'\.\[sso\]'"):
        read(**WHOLE)


def test_the_doctor_asks_the_provider(provider, settings):
    provider.metadata = {"scopes_supported": ["openid", "profile"]}
    fine, scopes = doctor.discovery.look()
    assert (fine.status, scopes.status, "email" in scopes.message) == ("ok", "advice", True)
    settings.OIDC_ISSUER += "/"
    (wrong,) = doctor.discovery.look()
    assert (wrong.status, f"itself {provider.issuer}," in wrong.message) == ("failed", True)
