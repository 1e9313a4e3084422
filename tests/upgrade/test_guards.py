"""What keeps a release from a database that is not its own, or is no longer."""

import shutil
import sqlite3
import sys
from contextlib import closing

import pytest
import requests

from tests.support.needs import ROOT
from tests.support.product import Product, free_port, new_database, wait_for
from tests.upgrade.releases import installed, unpack

LATER = "A later release of Headrace has migrated the database"
MIGRATION = """
from django.db import migrations

class Migration(migrations.Migration):
    dependencies = [("access", {last!r})]
    operations = [migrations.RunSQL({statements!r})]
"""
FAILING_COMMIT = """
from django.db import OperationalError, connection

def fail():
    raise OperationalError("database or disk is full")

connection._commit = fail
"""
OVERTAKEN = """
import subprocess
from django.core.management import CommandError, call_command
from factory.site.command import Command

Command.needs_home = False  # as if they had started before the migration
subprocess.run({migrate!r}, check=True)
for command in (["token", "late"], ["backup", "late.zip"]):
    try:
        call_command(*command)
    except CommandError as error:
        print(error)
"""


def later_release(folder, *statements):
    """Today's code, with one more migration."""
    for name in ("factory", "runs", "triggers", "templates", "static"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "manage.py", folder)
    migrations = folder / "factory/access/migrations"
    last = max(migrations.glob("0*.py")).stem
    (migrations / "9999_later.py").write_text(MIGRATION.format(last=last, statements=statements))
    return [sys.executable, folder / "manage.py"]


def refusal(product, *args):
    result = product.command(*args, check=False)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    return result.stderr


def tokens_in(file):
    with closing(sqlite3.connect(file)) as copy:
        return copy.execute("SELECT name FROM access_token").fetchall()


def test_another_applications_database_is_left_alone(server, tmp_path):
    table = "sales.orders" if server else "orders"
    with new_database(server) as database, installed(tmp_path, database) as product:
        product.home.mkdir()
        with product.connect() as connection:
            connection.execute("CREATE SCHEMA sales" if server else "SELECT 1")
            connection.execute(f"CREATE TABLE {table} (id integer)")

        for command in (["token", "ci"], ["migrate"], ["changepassword", "admin"]):
            assert f"another application's tables: {table}." in refusal(product, *command)
        with pytest.raises(Exception, match="django_migrations"):
            product.count("django_migrations")

        # What is added later does not lock Headrace out.
        with product.connect() as connection:
            connection.execute(f"DROP TABLE {table}")
            product.command("migrate")
            connection.execute(f"CREATE TABLE {table} (id integer)")
        product.command("token", "ci")
        assert not (product.home / "upgrades").exists()


def test_running_servers_stop_when_a_later_release_migrates(server, tmp_path):
    program = later_release(tmp_path / "later", "CREATE TABLE later (id integer)")
    with new_database(server) as database, installed(tmp_path, database) as product:
        running = [product.serve("--workers", 1), product.start("web", "--port", free_port())]
        running.append(product.start("qcluster", "--workers", 1))
        wait_for(lambda: product.count("runs_cluster") == 2)
        wait_for(lambda: product.log.count("Ctrl-C") == 3)

        with product.connect() as early:  # as one that was frozen meanwhile
            write = "UPDATE runs_cluster SET workers = 7"
            early.execute(write)
            Product(tmp_path, database, program).command("token", "later")
            with pytest.raises(Exception, match=r"was_upgraded|Only the release"):
                early.execute(write)

        assert [process.wait(90) for process in running] == [1, 1, 1]
        assert product.log.count(LATER) == 3
        assert "Traceback" not in product.log
        for command in (["token", "ci"], ["migrate"], ["backup", "b.zip"]):
            assert LATER in refusal(product, *command)
        assert product.sql("SELECT name FROM access_token") == [("later",)]


def test_commands_that_a_later_release_overtakes_say_so(server, tmp_path):
    program = later_release(tmp_path / "later", "DELETE FROM access_token")
    with new_database(server) as database, installed(tmp_path, database) as product:
        product.command("token", "ci")
        script = OVERTAKEN.format(migrate=[*map(str, program), "migrate"])
        assert product.command("shell", "-c", script).stdout.count(LATER) == 2
        assert not list(tmp_path.glob("late.zip*"))


def test_the_first_release_cannot_write_after_an_upgrade(server, tmp_path):
    program = unpack("0.1.0", tmp_path / "release")
    with new_database(server) as database, installed(tmp_path, database, program) as old:
        old.load("shop", "--sandbox", pipeline={"main": {"activities": []}})
        old.start("web", "--port", old.port)
        wait_for(lambda: old.healthy() is not None)
        old.create_run("shop", "main")

        said = Product(tmp_path, database).command("token", "new").stderr

        assert "Migrating the database" in said
        address = old.address("shop", "pipelines/main/createRun?api-version=2018-06-01")
        headers = {"Authorization": f"Bearer {old.token}"}
        assert requests.post(address, headers=headers, timeout=60).status_code >= 500
        assert old.command("token", "old", check=False).returncode
        assert (old.count("runs_pipelinerun"), old.count("access_token")) == (1, 2)
        if server:
            return

        # Going back, as the docs say.
        old.stop()
        [copy] = (old.home / "upgrades").iterdir()
        assert str(copy) in said
        for file in old.home.glob("headrace.sqlite3*"):
            file.unlink()
        shutil.copy(copy, old.home / "headrace.sqlite3")
        old.command("token", "old")
        assert (old.count("runs_pipelinerun"), old.count("access_token")) == (1, 2)


def test_a_migration_that_fails_or_has_no_copy_changes_nothing(tmp_path):
    program = later_release(tmp_path / "later", "DELETE FROM access_token")
    broken = tmp_path / "later/factory/access/migrations/9999_then.py"
    broken.write_text(MIGRATION.format(last="9999_later", statements=["SELECT missing"]))
    product, later = Product(tmp_path), Product(tmp_path, program=program)
    product.command("token", "kept")
    upgrades = product.home / "upgrades"

    assert "no such column: missing" in refusal(later, "migrate")
    assert not list(upgrades.iterdir())

    broken.write_text(MIGRATION.format(last="9999_later", statements=[]) + FAILING_COMMIT)
    assert "disk is full" in refusal(later, "migrate")
    assert not list(upgrades.iterdir())

    broken.unlink()
    upgrades.rmdir()
    upgrades.touch()
    assert str(upgrades) in refusal(later, "migrate")
    product.command("token", "second")

    upgrades.unlink()
    later.command("migrate")
    [copy] = upgrades.iterdir()
    assert tokens_in(copy) == [("kept",), ("second",)]
    assert copy.stat().st_mode & 0o077 == 0
    assert product.count("access_token") == 0
