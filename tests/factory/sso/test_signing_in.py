import logging
from urllib.parse import parse_qs, urlsplit

import pytest
from django.db import connection

from factory.access.models import AuditEntry, User
from factory.sso.claims import roles_in
from factory.sso.models import Identity
from tests.factory.sso.conftest import Browser
from tests.support.oidc import KEYS, reply

pytestmark = pytest.mark.django_db


def test_a_first_sign_in_makes_an_account_with_the_groups_roles(signed_in):
    assert signed_in("a1").who == "ana"
    ana = User.objects.get()
    assert (ana.role, ana.in_factories) == ("editor", {"production": "viewer"})
    assert not ana.has_usable_password()
    entries = list(AuditEntry.objects.order_by("pk"))
    assert (str(entries[0]), entries[0].detail[:10]) == (
        "single sign-on created user ana",
        "subject a1",
    )
    assert (entries[-1].actor, entries[-1].action) == ("ana", "signed in")
    with connection.cursor() as cursor:
        cursor.execute("SELECT refresh_token FROM sso_grant")
        assert "refresh-" not in cursor.fetchone()[0]


@pytest.mark.parametrize(
    "forged",
    [
        {"iss": "https://other.invalid"},
        {"iss": None},
        {"aud": "another-client"},
        {"aud": ["headrace", "another-client"], "azp": "another-client"},
        {"nonce": "another"},
        {"nonce": None},
        {"exp": 1},
        {"exp": None},
        {"sub": None},
        {"sub": ""},
        {"sub": "\0"},
        {"sub": ["a1"]},
    ],
    ids=str,
)
def test_a_token_with_a_bad_claim_is_refused(provider, forged):
    provider.forged = forged
    answer = (browser := Browser()).sign_in("a1")
    assert "provider cannot be used" in answer.text
    assert (browser.who, User.objects.count()) == (None, 0)


@pytest.mark.parametrize("key", [KEYS[1], None], ids=["another key", "no signature"])
def test_a_token_that_the_provider_did_not_sign_is_refused(provider, key):
    provider.metadata = {"id_token_signing_alg_values_supported": ["RS256", "none"]}
    provider.signing_key = key
    assert Browser().sign_in("a1").status_code == 503
    assert not User.objects.exists()


def test_the_provider_may_replace_its_key(provider, signed_in):
    signed_in("a1")
    provider.signing_key = provider.published_key = KEYS[1]
    assert signed_in("b2").who == "bo"


@pytest.mark.parametrize("path", ["discovery", "token", "keys", "userinfo"])
@pytest.mark.parametrize("body", [[], {}, {"keys": 1, "id_token": 1, "access_token": 1}], ids=str)
def test_nonsense_from_the_provider_gets_a_page(provider, path, body):
    provider.only_in_userinfo = {"groups"}
    provider.before[path] = lambda: reply(body)
    answer = (browser := Browser()).get("/sso/start/")
    answer = browser.sign_in("a1", answer.url) if answer.status_code == 302 else answer
    assert (answer.status_code, browser.who) == (503, None)


@pytest.mark.parametrize(
    "metadata", [{"issuer": "https://other.invalid"}, {"token_endpoint": "http://other.invalid"}]
)
def test_a_discovery_document_that_leads_astray_is_refused(provider, metadata):
    provider.metadata = metadata
    assert Browser().get("/sso/start/").status_code == 503


def test_the_way_back_works_once_and_only_in_its_browser(provider):
    browser, other = Browser(), Browser()
    other.get("/sso/start/")
    back = browser.way_back("a1")
    assert [each.get(back).status_code for each in (other, browser, browser)] == [400, 302, 400]
    assert "Call" not in other.get("/sso/callback/?error=access_denied&error_description=Call").text
    assert (browser.who, other.who) == ("ana", None)


def test_a_refusal_at_the_provider_is_shown(provider):
    browser = Browser()
    state = parse_qs(urlsplit(browser.get("/sso/start/").url).query)["state"][0]
    said = {"state": state, "error": "access_denied", "error_description": "<b>Not assigned"}
    answer = browser.get("/sso/callback/", said)
    assert (answer.status_code, "&lt;b&gt;Not assigned" in answer.text) == (403, True)


@pytest.mark.parametrize(
    "path", ["/users/?a=1", "//x.invalid", "/\\x.invalid", "https://x.invalid"]
)
def test_next_stays_on_this_site(provider, path):
    browser = Browser()
    answer = browser.sign_in("a1", browser.get("/sso/start/", {"next": path}).url)
    assert answer.url == ("/" if "invalid" in path else path)


def test_the_secret_is_posted_if_the_provider_wants_that(provider, signed_in):
    provider.metadata = {"token_endpoint_auth_methods_supported": ["client_secret_post"]}
    assert signed_in("a1").who == "ana"


def test_a_wrong_secret_is_named_but_not_shown(provider, settings, caplog):
    caplog.set_level(logging.DEBUG)
    settings.OIDC_CLIENT_SECRET = "an-old-secret"
    page = Browser().sign_in("a1").text
    for text in (page, caplog.text):
        assert "invalid_client" in text
        assert "an-old-secret" not in text


def test_names_and_addresses_match_nobody(provider, signed_in):
    User.objects.create_user("Ana", "ana@example.com", role="admin")
    provider.people["a1"]["email"] = "ana@example.com"
    provider.people["c3"] = provider.people["a1"].copy()
    provider.people["b2"]["preferred_username"] = "Admin"
    assert [signed_in(each).who for each in ("a1", "c3", "b2")] == ["ana-2", "ana-3", "Admin-2"]
    provider.people["a1"]["preferred_username"] = "renamed"
    assert signed_in("a1").who == "ana-2"


def test_the_same_subject_of_another_issuer_is_another_person(signed_in):
    before = signed_in("a1")
    Identity.objects.update(issuer="https://former.invalid")
    assert (before.who, signed_in("a1").who) == (None, "ana-2")


@pytest.mark.parametrize(
    ("claims", "said"),
    [
        ({"groups": ["sales", "Engineers", 3]}, "Nothing in your claim"),
        ({}, "sent no claim"),
        ({"_claim_names": {"groups": "src1"}}, "too many groups"),
        ({"hasgroups": True}, "too many groups"),
    ],
)
def test_a_person_with_no_role_gets_no_account(provider, claims, said):
    provider.people["c3"] = claims
    answer = Browser().sign_in("c3")
    assert (answer.status_code, said in answer.text) == (403, True)
    assert not User.objects.exists()
    assert str(AuditEntry.objects.get()) == "single sign-on refused subject c3"


@pytest.mark.parametrize(
    ("groups", "roles"),
    [
        (["analysts"], ("", {"production": "viewer"})),
        ("engineers", ("editor", {"production": "viewer"})),
        (["engineers", "/data/on call"], ("editor", {"production": "operator"})),
        (["analysts", "/data/on call"], ("operator", {})),
        (["engineers", "data-admins"], ("admin", {})),
        (["/data", "on call", "/data/on call/night"], ("", {})),
    ],
)
def test_the_highest_role_wins_in_each_factory(provider, settings, groups, roles):
    settings.OIDC_ROLES |= {"/data/on call": {"": "operator"}}
    assert roles_in({"groups": groups}) == roles


@pytest.mark.parametrize(
    ("path", "claims"),
    [
        ("realm_access.roles", {"realm_access": {"roles": ["data-admins"]}}),
        ("access.my.app.roles", {"access": {"my": {}, "my.app": {"roles": ["data-admins"]}}}),
        ("https://example.com/roles", {"https://example.com/roles": ["data-admins"]}),
        ("roles", {"roles": ["data-admins"], "_claim_names": {"groups": "src1"}}),
    ],
)
def test_the_claim_may_be_nested(provider, settings, path, claims):
    settings.OIDC_ROLES_CLAIM = path
    assert roles_in({"groups": ["engineers"], **claims}) == ("admin", {})


@pytest.mark.parametrize("address", ["/sign-out/", "/admin/logout/"])
def test_after_signing_out_the_provider_asks_who_it_is(signed_in, address):
    browser = signed_in("a1")
    page = browser.post(address, follow=True)
    assert ("Refresh" in page, browser.who) == (False, None)
    assert not Identity.objects.get().grants.exists()
    assert "prompt=login" in browser.get("/sso/start/").url
    assert "prompt" not in Browser().get("/sso/start/").url
