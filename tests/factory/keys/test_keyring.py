import pytest
from django.contrib.sessions.backends.db import SessionStore
from django.core.management import CommandError
from django.forms import model_to_dict
from django.utils import timezone

from factory.doctor.findings import Status
from factory.errors import Refused
from factory.keys import doctor, files, keyring
from factory.keys.models import Keyring
from factory.models import Version
from factory.site import home, membership
from runs.models import Cluster
from tests.factory.keys.support import NEW, OLD, OTHER, as_in_0_1, opened_by, rotate, store
from tests.support.build import define


def findings():
    return [(each.status, each.message) for each in doctor.keys.look()]


def test_an_empty_database_remembers_its_keys_without_holding_them(machine, settings):
    machine(OLD)
    home.prepare()
    row = str(model_to_dict(Keyring.objects.get()))
    assert OLD[:8] not in row
    assert settings.SECRET_KEY[:8] not in row

    machine(OTHER)
    with pytest.raises(Refused, match="another encryption key than the one in HEADRACE_ENC"):
        home.prepare()
    assert [status for status, _ in findings()] == [Status.FAILED]
    machine(OLD)
    settings.SIGNING_KEY = "another"
    with pytest.raises(Refused, match="another signing key than the one in HEADRACE_SIG"):
        home.prepare()


@pytest.mark.parametrize("name", ["encryption", "signing"])
def test_a_home_that_lost_a_key_is_told_so_and_gets_no_new_one(machine, settings, name):
    settings.SIGNING_KEY = ""
    home.prepare()
    key = files.read(name)
    files.path(name).unlink()
    machine()
    settings.SECRET_KEY = "as random as at any start"

    with pytest.raises(Refused, match=f"no {name} key: .*keys/{name} is missing"):
        home.prepare()
    assert not files.path(name).exists()
    files.write(name, key)
    home.prepare()


def test_the_loser_of_the_race_for_an_empty_database_makes_no_keys(monkeypatch, settings):
    def overtaken():
        Keyring.objects.get_or_create(signing="theirs", current="theirs")
        return []

    settings.SIGNING_KEY = ""
    monkeypatch.setattr(keyring, "_verify_by_rows", overtaken)
    with pytest.raises(Refused, match="no encryption key"):
        keyring.join()
    assert not list(settings.KEYS_ROOT.iterdir())


def test_a_damaged_file_stops_a_start_but_not_a_server():
    home.prepare()
    files.write("encryption", "hush")

    assert membership.objection() is None
    with pytest.raises(Refused, match="encryption is damaged"):
        home.prepare()


def test_a_database_without_a_keyring_records_only_keys_that_its_rows_need(machine, factory):
    machine(OLD)
    for name in ("early", "late"):
        define(factory, "pipeline", name, activities=[])
    late = Version.objects.filter(pk=factory.definitions.get(name="late").version_id)
    late.update(document=as_in_0_1(NEW, late.get().document))
    store(as_in_0_1(OTHER, "a stray machine's"))

    for lacking in (OLD, NEW, OTHER):
        machine(lacking)
        with pytest.raises(Refused, match="another encryption key"):
            home.prepare()
    assert not Keyring.objects.exists()
    machine(NEW, OLD)
    home.prepare()
    machine(NEW)
    with pytest.raises(Refused, match="also needs another encryption key"):
        home.prepare()


def test_a_stray_first_key_is_not_recorded(machine):
    store(as_in_0_1(OLD, 1))
    machine(OTHER, OLD)
    home.prepare()
    store(2)

    machine(OLD)
    home.prepare()
    assert opened_by(OLD) == [1, 2]


def test_sessions_tell_the_signing_key_of_a_database_without_a_keyring(settings):
    SessionStore().create()
    right, settings.SIGNING_KEY = settings.SIGNING_KEY, "another"
    with pytest.raises(Refused, match="another signing key"):
        home.prepare()
    settings.SIGNING_KEY = right
    home.prepare()


def test_machines_that_are_restarted_in_turn_change_keys_once_all_have_the_new(machine, clock):
    machine(OLD)
    home.prepare()
    for _ in range(3):
        for keys in ([NEW, OLD], [OLD]):
            clock.shift(3)
            machine(*keys)
            assert membership.objection() is None
            store(1)
    assert opened_by(OLD) == [1] * 6

    machine(NEW, OLD)
    assert "the new key is not in use yet" in findings()[-1][1]
    for _ in range(3):
        assert membership.objection() is None
        clock.shift(3)
    assert "values may still be under an old key" in findings()[-1][1]
    token = store(2)
    type(token).objects.exclude(pk=token.pk).delete()
    assert opened_by(NEW) == [2]
    machine(OLD)
    assert "another encryption key" in membership.objection()


def test_a_key_that_was_taken_out_of_the_file_again_is_never_adopted(clock):
    home.prepare()
    old = files.read("encryption")
    files.write("encryption", NEW, old)
    membership.objection()
    files.write("encryption", old)
    clock.shift(60)
    membership.objection()

    store(1)
    assert opened_by(old) == [1]


def test_a_server_asks_one_question_about_keys(django_assert_num_queries):
    home.prepare()
    with django_assert_num_queries(1):
        keyring.attend()
    with django_assert_num_queries(1):
        store(1)


def test_the_signing_key_is_replaced_only_on_purpose(settings):
    settings.SIGNING_KEY = ""
    home.prepare()
    old, now = files.read("signing"), timezone.now()
    session = SessionStore()
    session["who"] = "ana"
    session.create()
    Cluster.objects.create(id=1, pid=1, workers=1, started_at=now, heartbeat_at=now)
    with pytest.raises(CommandError, match="in use by 1 running cluster"):
        rotate("--signing")
    assert files.read("signing") == old

    rotate("--signing", "--force")
    home.prepare()
    assert SessionStore(session.session_key).load() == {}
    settings.SECRET_KEY = old
    assert "another signing key" in membership.objection()

    Cluster.objects.all().delete()
    settings.SIGNING_KEY = "the variable's"
    assert "now the one in HEADRACE_SIGNING_KEY" in rotate("--signing")
    home.prepare()
