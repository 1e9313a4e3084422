"""HEADRACE_LIMIT_SECRETS."""

import pytest

from factory.access import variables, vault
from factory.catalog import bindings, factories
from factory.catalog.readiness import Assessor
from factory.connectors import inspection
from factory.definitions.vaults import Ask
from factory.doctor.secret_limits import in_force
from factory.errors import Refused
from factory.models import Factory
from factory.settings import secret_limits
from tests.support.access import client_for
from tests.support.build import activity, define
from tests.support.lake import failed, table
from triggers.alerts import destinations

VALUE = "sw0rdfish"


@pytest.fixture
def limit(settings, monkeypatch):
    def limit(text, *names):
        monkeypatch.setenv("HEADRACE_LIMIT_SECRETS", text.replace("~", variables.PREFIX))
        settings.SECRET_LIMITS = secret_limits._read()
        for name in names:
            monkeypatch.setenv(variables.PREFIX + name, VALUE)

    return limit


@pytest.mark.parametrize(
    ("name", "readers"),
    [
        ("OTHER", "prod"),
        ("DEV_A", "dev hr"),
        ("dev_a", "dev hr"),
        ("DEV_PAY", "hr"),
        ("DEV_PAYROLL", "dev"),
        ("SHARED", "prod dev hr"),
    ],
)
def test_the_closest_limit_decides(limit, name, readers):
    limit("~DEV_PAY=hr ~*=Prod; ~DEV_* = dev, hr\n~DEV_PAY*=dev ~shared=*", name)
    every = [Factory(name=each) for each in ("prod", "dev", "hr")]
    found = [x.name for x in every if not variables.is_withheld(x, variables.PREFIX + name)]
    assert found == readers.split()


@pytest.mark.parametrize(
    "text", ["DB=a", "~DB", "~DB=", "~DB=a,", "~DB=a b", "~*DB=a", "~D-B=a", "~DB=a ~db=b", "~A=b*"]
)
def test_a_malformed_limit_stops_the_program(limit, text):
    with pytest.raises(SystemExit, match="HEADRACE_LIMIT_SECRETS"):
        limit(text)


@pytest.mark.parametrize("name", ["HEADRACE_SECRET_LIMITS", "HEADRACE_LIMIT_SECRET"])
def test_so_do_limits_under_another_name(limit, monkeypatch, name):
    monkeypatch.setenv(name, "HEADRACE_SECRET_DB=prod")
    with pytest.raises(SystemExit, match=f"{name} holds limits"):
        limit("")


def test_the_doctor_names_limits_that_miss(limit, live):
    limit("~DB=shop ~BD=shop ~D*=shpo", "DB")
    [idle, unknown] = [each.message for each in in_force.look()]
    assert "HEADRACE_SECRET_BD, but no such" in idle
    assert "'shpo', which is no live" in unknown


@pytest.mark.parametrize(
    "ask",
    [Ask("eu--db"), Ask("EU..db"), Ask("db", service="eu"), Ask("db", "kv", "eu")],
    ids=repr,
)
def test_no_spelling_or_other_source_gets_around_a_limit(limit, live, monkeypatch, ask):
    limit("~EU__DB=prod", "EU__DB")
    monkeypatch.setenv("HEADRACE_SECRET_DB", "another vault's")
    monkeypatch.setattr(vault.Vaults, "may_sign_in", True)
    assert vault.Vaults(factories.create("prod")).value(ask) == VALUE

    vaults = vault.Vaults(live.factory)
    assert not vaults.is_in_azure(ask)
    with pytest.raises(Refused, match="does not list this factory") as refusal:
        vaults.value(ask)
    assert refusal.value.code == "SecretWithheld"
    assert "prod" not in refusal.value.message

    vault.store(live.factory, ask.name, "its own")
    assert vault.Vaults(live.factory).value(ask) == "its own"


def test_a_withheld_variable_is_not_set_for_a_vault_that_a_run_chooses(limit, live):
    limit("~EU__*=prod", "EU__DB")
    assert vault.Vaults(live.factory).state(Ask("db", "kv", is_computed=True)) == "missing"


def test_a_sandbox_under_a_listed_name_reads_nothing(limit, db):
    limit("~DB=prod", "DB")
    old = factories.create("prod")
    assert vault.expand(old, "${HEADRACE_SECRET_DB}") == VALUE
    factories.delete(old)
    for factory in (old, factories.create("PROD", sandbox=True)):
        with pytest.raises(Refused, match="HEADRACE_LIMIT_SECRETS"):
            vault.expand(factory, "${HEADRACE_SECRET_DB}")


def test_a_binding_fails_in_a_run_and_in_a_test(limit, live):
    limit("~DB=prod", "DB")
    bindings.bind(live.factory, "warehouse", "sqlite:///${HEADRACE_SECRET_DB}.db")
    assert "does not list" in failed(live.run("Lookup", table("sales"), source={}))
    with pytest.raises(Refused, match="does not list"):
        inspection.test_connection(live.factory, "warehouse")


def test_readiness_and_the_secrets_page_say_so(limit, live):
    limit("~KEY=prod", "KEY")
    body = {"type": "AzureKeyVaultSecret", "secretName": "key"}
    call = activity("Call", "WebActivity", method="POST", url="http://127.0.0.1:9/", body=body)
    define(live.factory, "pipeline", "main", activities=[call])
    assert "does not list" in str(Assessor.of(live.factory).report("main"))
    page = client_for("admin").get("/factories/shop/secrets/").text
    assert "Withheld" in page
    assert VALUE not in page

    limit("~KEY=shop")
    assert "does not list" not in str(Assessor.of(live.factory).report("main"))


def test_an_alert_is_not_sent_to_anothers_address(limit, live):
    limit("~ALERTS_*=prod", "ALERTS_OPS")
    assert destinations.locate(destinations.named(factories.create("prod"), "ops"))[0] == VALUE
    with pytest.raises(Refused, match="does not list"):
        destinations.locate(destinations.named(live.factory, "ops"))
    assert "Withheld" in client_for("admin").get("/factories/shop/alerts/").text


def test_a_command_inherits_only_what_its_factory_may_read(limit, live, settings):
    limit("~A=prod ~B=shop", "A", "B")
    settings.CUSTOM_COMMANDS = True
    settings.CUSTOM_VARIABLES = ["HEADRACE_SECRET_A", "HEADRACE_SECRET_B"]
    attempt = live.run("Custom", command="echo ${#HEADRACE_SECRET_A} ${#HEADRACE_SECRET_B}")
    assert attempt.output["log"] == f"0 {len(VALUE)}\n"
