import re
import tracemalloc
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.core.management import CommandError
from django.core.management.sql import emit_pre_migrate_signal
from django.db import OperationalError, connection, transaction
from django.db.migrations import Migration

from factory import encryption
from factory.db import patience
from factory.errors import Refused
from factory.keys import backups, barrier, files, rotation, sweep
from factory.keys.models import Keyring
from factory.models import Upload
from factory.site import home, membership
from tests.factory.keys.support import NEW, OLD, OTHER, as_in_0_1, opened_by, raw, rotate, store
from tests.support.needs import ROOT
from tests.support.transactions import open_transaction

pytestmark = pytest.mark.usefixtures("no_notice")

DONE = "The old key can be thrown away"


@pytest.fixture
def replacing(machine):
    """A database under OLD, and a machine with NEW before it."""
    machine(OLD)
    home.prepare()
    first = store(0)
    machine(NEW, OLD)
    return first


def test_only_encrypted_columns_and_the_browser_get_ciphertext():
    """Whatever else stored some would be missed by a rotation."""
    sources = (
        path for app in ("factory", "runs", "triggers") for path in (ROOT / app).rglob("*.py")
    )
    uses = re.compile(r"encryption\.encrypt\(|encryption import .*\bencrypt\b")
    assert {path.name for path in sources if uses.search(path.read_text())} == {
        *("fields.py", "0008_encrypted_mocks.py"),
        *("gestures.py", "unmade.py"),  # the clipboard, and the state of a pane
    }


def test_values_of_any_age_and_key_end_up_under_the_first(replacing, machine, monkeypatch):
    monkeypatch.setattr(sweep, "PAGE", 3)
    monkeypatch.setattr(sweep, "BATCH_ROWS", 2)
    for n in range(1, 10):
        store(as_in_0_1((OLD, NEW, OTHER)[n % 3], n))
    machine(NEW, OLD, OTHER)

    assert "Encrypted 10 rows again" in rotate()
    assert opened_by(NEW) == list(range(10))
    assert DONE in rotate()
    machine(NEW)
    home.prepare()
    with pytest.raises(CommandError, match="holds one key"):
        rotate()
    machine(OLD, NEW)
    with pytest.raises(CommandError, match="is an old one"):
        rotate()
    store(10)
    assert opened_by(NEW) == list(range(11))


def test_a_new_key_that_was_put_second_is_not_taken_for_a_rotation(replacing, machine):
    machine(OLD, NEW)
    said = rotate()
    assert "Nothing was replaced" in said
    assert DONE not in said


@pytest.mark.parametrize("step", ["_hand_over", "_sweep", "_close", "_retire", "write"])
def test_a_second_run_goes_on_with_the_key_that_the_first_made(machine, monkeypatch, step):
    def die(*_):
        raise KeyboardInterrupt

    def write_but_the_last(name, *keys, write=files.write):
        (die if (name, len(keys)) == ("encryption", 1) else write)(name, *keys)

    home.prepare()
    old = files.read("encryption")
    store(1)
    with monkeypatch.context() as patch:
        if step == "write":
            patch.setattr(files, "write", write_but_the_last)
        else:
            patch.setattr(rotation.Rotation, step, die)
        with pytest.raises(CommandError, match="Interrupted"):
            rotate()
    new = files.read("encryption").split()[0]

    machine()
    assert DONE in rotate()
    assert (files.read("encryption"), files.read("retired")) == (new, old)
    assert opened_by(new) == [1]


def test_a_value_that_no_key_opens_is_named_and_left(replacing):
    lost = store(as_in_0_1(OTHER, 1))
    store(raw("nöt a token"))
    with pytest.raises(CommandError, match="No key opens 2 values"):
        rotate()
    assert Keyring.objects.get().older

    said = rotate("--force")
    assert f"factory_upload, row {lost.pk.hex}" in said.replace("-", "")
    assert "but for 2 values that no key opens" in said
    assert Upload.objects.count() == 3


def test_a_process_that_wakes_up_with_an_old_value_cannot_store_it(replacing, monkeypatch):
    stale = raw(encryption.Key(OLD).encrypt(b"1"))
    rotate()

    for write in (lambda: store(stale), lambda: Upload.objects.update(data=stale)):
        with pytest.raises(OperationalError, match="key was replaced during this write"):
            write()
    monkeypatch.setattr(patience, "PAUSE_SECONDS", 0)
    with connection.execute_wrapper(patience.patient_statements):
        Upload.objects.update(data=stale)
    assert opened_by(NEW) == [1]


def test_what_is_stored_behind_the_first_sweep_is_found(replacing, monkeypatch):
    def just_in_time(table, *rest, put_up=barrier.put_up):
        if table == "factory_upload":
            store(raw(encryption.Key(OLD).encrypt(b"1")))
        put_up(table, *rest)

    monkeypatch.setattr(barrier, "put_up", just_in_time)
    rotate()
    assert opened_by(NEW) == [0, 1]


def test_a_row_that_changes_after_it_was_listed_keeps_the_change(replacing, monkeypatch):
    def overtaken(self, ids, rewrite=sweep.Sweep._rewrite):
        Upload.objects.update(data=7)
        rewrite(self, ids)

    monkeypatch.setattr(sweep.Sweep, "_rewrite", overtaken)
    rotate()
    assert opened_by(NEW) == [7]


@pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has one writer at a time")
@pytest.mark.parametrize(
    "work", [lambda: store(1), lambda: list(Upload.objects.select_for_update())]
)
def test_a_frozen_transaction_keeps_the_rotation_from_finishing(replacing, monkeypatch, work):
    monkeypatch.setattr(rotation, "PATIENCE_SECONDS", 1)
    monkeypatch.setattr(barrier, "LOCK_TIMEOUT", "200ms")
    with open_transaction(work), pytest.raises(CommandError, match="factory_upload locked"):
        rotate()
    assert DONE in rotate()
    assert opened_by(NEW)


def test_the_barrier_does_not_stand_in_the_way_of_a_migration(replacing):
    rotate()
    plan = [(Migration("later", "factory"), False)]
    emit_pre_migrate_signal(0, False, "default", plan=plan, apps=apps)
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("ALTER TABLE factory_upload DROP COLUMN data")
        transaction.set_rollback(True)


def test_large_values_are_not_all_in_memory(replacing):
    for _ in range(30):
        store("x" * 1_000_000)
    home.prepare()
    tracemalloc.start()
    try:
        rotate()
        assert tracemalloc.get_traced_memory()[1] < 25_000_000
    finally:
        tracemalloc.stop()


def test_one_rotation_at_a_time(replacing):
    with rotation.alone(), pytest.raises(CommandError, match=r"Another .* is running"):
        rotate()


def test_a_backup_holds_the_keys_of_its_snapshot_and_no_retired_one(tmp_path):
    def saved():
        with ZipFile(tmp_path / "keys.zip", "w") as archive:
            backups.save(archive)
            return archive.read("keys/encryption").decode().split()

    home.prepare()
    old = files.read("encryption")
    files.write("encryption", NEW, old)
    for _ in range(2):
        membership.objection()
    snapshot = Keyring.objects.get()
    rotate()
    assert saved() == [NEW]
    snapshot.save()
    assert saved() == [NEW, old]


def test_a_restore_needs_the_backups_encryption_keys_and_keeps_the_signing_key(
    replacing, machine, settings, tmp_path
):
    machine(OLD)
    with ZipFile(tmp_path / "keys.zip", "w") as archive:
        backups.save(archive)
        machine(NEW)
        with pytest.raises(Refused, match="add the keys in the backup's keys/encryption"):
            backups.restore(archive)
        machine(NEW, OLD)
        settings.SIGNING_KEY = "replaced since"
        backups.restore(archive)
    with backups.keeping_the_signing_key():
        home.prepare()

    assert settings.SECRET_KEY == "replaced since"
    assert membership.objection() is None
