"""Backups with data, through real processes."""

import fcntl
import json
import os
import sqlite3
import sys
import threading
import zipfile
from contextlib import closing

import pytest

from tests.e2e.test_operations import other as other
from tests.support.build import activity
from tests.support.product import Product, running_product, wait_for
from tests.support.triggers_json import link
from tests.upgrade.releases import RELEASES, unpack

ODD = os.fsdecode(b"caf\xe9 \\%41\n?.csv")
MAIN = {"activities": [activity("Wait", "Wait", waitTimeInSeconds=0)]}
SCOPE = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/acme"


def on_files(container):
    return {
        "type": "BlobEventsTrigger",
        "pipelines": [link("main")],
        "typeProperties": {
            "scope": SCOPE,
            "blobPathBeginsWith": f"/{container}/blobs/",
            "events": ["Microsoft.Storage.BlobCreated", "Microsoft.Storage.BlobDeleted"],
        },
    }


def put(path, text="x"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def tree(root):
    return {
        str(each.relative_to(root)): (
            each.lstat().st_mtime_ns,
            each.lstat().st_mode,
            each.is_file() and each.read_bytes(),
        )
        for each in root.rglob("*")
    }


def limited(product, size):
    """As if its disk were full, for files of that size."""
    start = (
        f"import os, resource, sys; resource.setrlimit(resource.RLIMIT_FSIZE, ({size},) * 2); "
        "os.execv(sys.argv[1], sys.argv[1:])"
    )
    copy = Product(product.folder, program=[sys.executable, "-c", start, *product.program])
    copy.env = product.env
    return copy


def test_data_comes_back_as_it_was_and_triggers_fire_only_what_they_owed(product, other):
    acme = product.storage / "shop/acme"
    for name in ("in/old.csv", f"in/{ODD}", "unlisted/old.csv", "../.spark/mounts.json"):
        os.utime(put(acme / name, "{}"), ns=(0, 1_234_567_890_123_456_789))
    triggers = {name: on_files(name) for name in ("in", "unlisted", "last")}
    product.load("shop", "--sandbox", pipeline={"main": MAIN}, trigger=triggers)
    product.start_triggers()
    # As after a start whose first listing took too long.
    product.command(
        "shell",
        "-c",
        "WatchedFolder.objects.filter(path='unlisted').update(listed=None)\n"
        "for s in Shard.objects.all():\n"
        "    s.etags.pop('unlisted/old.csv', None); s.save()",
    )
    put(acme / "in/owed.csv").chmod(0o640)
    put(acme / "unlisted/owed.csv")
    (acme / "empty").mkdir()
    (acme / "link.csv").symlink_to(acme / "in/old.csv")
    (acme / "away").symlink_to("/nowhere")
    put(acme / ".headrace-draft-flows/old0")
    draft = put(acme / "in/.headrace-draft-1")

    assert "leaves out storage/" in product.command("backup", "plain.zip").stdout
    said = product.command("backup", "all.zip", "--with-data").stdout
    assert "acme/away is saved as a link" in said
    assert "link.csv" not in said
    expected = tree(product.storage)
    del expected[str(draft.relative_to(product.storage))]
    product.storage.rename(product.folder / "gone")

    assert "and 7 files" in other.command("restore", product.folder / "all.zip").stdout
    assert tree(other.storage) == expected

    other.env["HEADRACE_SETTLE_SECONDS"] = "0"
    other.start("qcluster")
    wait_for(lambda: other.count("runs_pipelinerun") >= 2)
    put(other.storage / "shop/acme/last/new.csv")
    wait_for(lambda: other.count("triggers_triggerrun WHERE trigger_name = 'last'"))
    fired = other.sql("SELECT trigger_name FROM triggers_triggerrun ORDER BY 1")
    assert fired == [("in",), ("last",), ("unlisted",)]


def test_a_database_that_is_being_written_is_whole(product):
    (path := product.home / "databases/shop/sales.sqlite3").parent.mkdir(parents=True)
    started, done = threading.Event(), threading.Event()

    def transfer():
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF; CREATE TABLE a (n, filler);"
                "WITH s(i) AS (SELECT 1 UNION SELECT i + 1 FROM s LIMIT 2000) "
                "INSERT INTO a SELECT 0, randomblob(2000) FROM s"
            )
            while not done.wait(0.002):
                database.execute("UPDATE a SET n = n + 1")
                started.set()

    (writer := threading.Thread(target=transfer)).start()
    try:
        assert started.wait(60)
        product.command("backup", "all.zip", "--with-data")
    finally:
        done.set()
        writer.join()

    with zipfile.ZipFile(product.folder / "all.zip") as archive:
        [name] = [each for each in archive.namelist() if each.startswith("data/")]
        copy = archive.extract(name, product.folder)
    with closing(sqlite3.connect(copy)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("PRAGMA journal_mode").fetchall() == [("wal",)]
        [(times, rows)] = database.execute("SELECT n, count(*) FROM a GROUP BY n")
    assert (times > 0, rows) == (True, 2000)


def test_a_full_disk_leaves_no_backup_and_no_home_that_opens(product, tmp_path):
    (big := put(product.storage / "shop/big")).write_bytes(os.urandom(4_000_000))
    full = limited(product, 3_000_000).command("backup", "all.zip", "--with-data", check=False)
    assert "all.zip was not written" in full.stderr
    assert not list(product.folder.glob("all.zip*"))
    product.command("backup", backup := product.folder / "all.zip", "--with-data")

    with running_product(tmp_path) as new:
        assert "too large" in limited(new, 3_000_000).command("restore", backup, check=False).stderr
        assert not list(new.storage.iterdir())
        assert "has not finished" in new.command("token", "t", check=False).stderr

        killed = new.start("restore", backup)
        wait_for(lambda: list(new.storage.glob(".*/shop/big")))
        killed.kill()
        killed.wait()
        assert "has not finished" in new.command("migrate", check=False).stderr
        assert "has not finished" in new.command("doctor", check=False).stdout

        # This one fails once it has made the tables, which are too new for the next.
        with (
            zipfile.ZipFile(backup) as whole,
            zipfile.ZipFile(cut := tmp_path / "cut.zip", "w") as part,
        ):
            for name in set(whole.namelist()) - {"ids.json"}:
                part.writestr(name, whole.read(name))
        assert "not a whole" in new.command("restore", cut, check=False).stderr
        with zipfile.ZipFile(earlier := tmp_path / "earlier.zip", "w") as archive:
            manifest = {"format": 1, "migrations": [["factory", "0001_initial"]]}
            archive.writestr("manifest.json", json.dumps(manifest))
        assert "is in use" in new.command("restore", earlier, check=False).stderr

        new.command("restore", backup)
        new.command("token", "t")
        assert [each.name for each in new.storage.rglob("*")] == ["shop", "big"]
        assert (new.storage / "shop/big").read_bytes() == big.read_bytes()


def test_two_backups_do_not_write_one_file(product):
    draft = put(product.folder / "same.zip.partial", "longer than a backup" * 10_000)
    with draft.open() as other:
        fcntl.flock(other, fcntl.LOCK_EX)
        assert "Another backup" in product.command("backup", "same.zip", check=False).stderr
        assert draft.read_text().startswith("longer")
    product.command("backup", "same.zip")
    assert zipfile.ZipFile(product.folder / "same.zip").testzip() is None


def test_refusals_change_nothing(product, tmp_path):
    put(product.storage / "shop/a.csv")
    assert "holds the keys" in product.command("backup", "home/storage/shop/b", check=False).stderr
    product.command("backup", backup := product.folder / "all.zip", "--with-data")

    with running_product(tmp_path) as new:
        ours = put(new.storage / "Shop/a.csv", "ours")
        assert "has storage/shop already" in new.command("restore", backup, check=False).stderr
        assert not list(new.home.glob("keys/*")) + list(new.home.glob("restoring"))
        new.command("restore", backup, "--without-data")
        assert [*new.storage.glob("*/*")] == [ours]


@pytest.mark.parametrize("release", RELEASES)
def test_an_earlier_release_refuses_it_by_its_format(product, tmp_path, release):
    product.command("backup", "all.zip", "--with-data")
    with zipfile.ZipFile(product.folder / "all.zip") as archive:
        manifest = {**json.loads(archive.read("manifest.json")), "migrations": []}
    with zipfile.ZipFile(backup := tmp_path / "bare.zip", "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
    earlier = Product(tmp_path, program=unpack(release, tmp_path / "release"))
    assert "from a later release" in earlier.command("restore", backup, check=False).stderr
