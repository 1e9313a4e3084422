"""`headrace doctor` on whole set-ups, most of them broken."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from tests.e2e.test_full_disk import postgres as postgres
from tests.support.product import Product, free_port


@pytest.fixture
def local(tmp_path):
    """On SQLite, with no home yet."""
    product = Product(tmp_path)
    yield product
    product.stop()


def findings(product, status):
    result = product.command("doctor", "--json", check=False)
    assert "Traceback" not in result.stderr
    assert "hunter22" not in result.stdout + result.stderr
    report = json.loads(result.stdout)
    assert result.returncode == (not report["ok"])
    found = [each for each in report["findings"] if each["status"] == status]
    return "\n".join(f"{each['subject']}: {each['message']}" for each in found)


def files(product):
    return {path: path.is_file() and path.read_bytes() for path in product.home.rglob("*")}


def test_it_makes_no_home(local):
    assert "There is no database" in findings(local, "advice")
    assert not local.home.exists()


def test_the_demo_is_clean(product):
    product.env["HEADRACE_PUBLIC_URL"] = product.url
    product.serve("--demo", "--workers", 1)
    report = product.json("doctor", check=False)["findings"]
    # These depend on the machine that runs the tests.
    ours = [each for each in report if not re.search("MB free|fsync", each["message"])]

    assert [each for each in ours if each["status"] != "ok"] == []
    assert f"{product.url} leads to this Headrace." in [each["message"] for each in ours]


@pytest.mark.parametrize(
    ("sql", "status", "said"),
    [
        ("DELETE FROM django_migrations WHERE name = '0011_drains'", "advice", "earlier release"),
        (
            "UPDATE django_migrations SET name = '9999' WHERE name = '0011_drains'",
            "failed",
            "later",
        ),
    ],
)
def test_neither_it_nor_drain_migrates_another_releases_database(product, sql, status, said):
    with product.connect() as connection:
        connection.execute(sql)
    before = product.sql("SELECT * FROM django_migrations ORDER BY id"), files(product)

    assert said in findings(product, status)
    assert said in product.command("drain", check=False).stderr
    assert (product.sql("SELECT * FROM django_migrations ORDER BY id"), files(product)) == before


def test_a_foreign_or_damaged_file_is_left_as_it_is(local):
    local.home.mkdir(mode=0o700)
    with closing(sqlite3.connect(file := local.home / "headrace.sqlite3")) as connection:
        connection.execute("CREATE TABLE invoices (id)")
    before = files(local)
    assert "another application's tables: invoices" in findings(local, "failed")
    assert files(local) == before

    file.write_bytes(file.read_bytes()[:4096] + b"\xff" * 4096)
    assert "database: " in findings(local, "failed")


def test_a_database_that_is_down_leaves_other_checks_unchecked(local):
    local.env["DATABASE_URL"] = f"postgres://headrace:hunter22@127.0.0.1:{free_port()}/headrace"
    assert "database: It cannot be used" in findings(local, "failed")
    assert "factories: The database cannot be read." in findings(local, "unchecked")


def test_a_role_that_may_not_make_tables_is_told_what_to_run(local, postgres):
    postgres.execute("CREATE ROLE app LOGIN", "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    local.env["DATABASE_URL"] = postgres.url.replace("postgres@", "app@")
    said = local.command("migrate", check=False).stderr
    assert "permission denied" in said
    assert "Traceback" not in said

    postgres.execute(
        re.search("ALTER DATABASE[^`]+", local.command("doctor", check=False).stdout)[0]
    )
    assert "may not make" not in local.command("doctor", check=False).stdout


def test_a_variable_that_stops_every_command_is_a_finding(local):
    local.env["HEADRACE_WORKERS"] = "many"
    assert "settings: HEADRACE_WORKERS must be" in findings(local, "failed")
