"""Where a linked service connects, and where it may not."""

import sqlite3
import sys
from contextlib import closing

import pytest
from django.conf import settings

from factory.catalog import readiness
from factory.connectors.databases.addresses import url_of
from factory.connectors.databases.opening import connect
from factory.connectors.errors import ConnectorError
from factory.connectors.resolve import LinkedService, Resolver
from tests.support.build import activity, define, pipeline, reference
from tests.support.databases import PASSWORD


def url(dialect, **properties):
    return url_of(LinkedService("db", "any", properties, Resolver(None)), dialect)


def test_connection_strings():
    found = url(
        "tsql",
        connectionString="Integrated Security=False; Data Source=tcp:db.example,1444;"
        "Initial Catalog=shop;User ID=me;Password='a;''b';Encrypt=True;Connection Timeout=30",
    )
    assert (found.host, found.port, found.database) == ("db.example", 1444, "shop")
    assert (found.username, found.password, found.query) == (
        "me",
        "a;'b",
        {"Encrypt": "yes", "Timeout": "30"},
    )
    found = url(
        "postgres", connectionString="Host=db.example;UID=me;EncryptionMethod=1", password="p"
    )
    assert (found.username, found.password, found.query) == ("me", "p", {"sslmode": "require"})
    assert url("postgres", server="h", username="me", sslMode=5).query["sslmode"] == "verify-full"


@pytest.mark.parametrize(
    ("properties", "said"),
    [
        ({"connectionString": "Data Source=h;Integrated Security=True"}, "signs in as Windows"),
        ({"server": "h", "userName": "me", "alwaysEncryptedSettings": {"a": 1}}, "cannot apply"),
        ({"connectionString": "Data Source=h"}, "names no user"),
        ({"server": "/run/postgresql", "username": "me"}, "does not name a server"),
        ({"server": "h", "port": "x", "username": "me"}, "does not name a server"),
    ],
)
def test_definitions_that_cannot_connect_say_why(properties, said):
    with pytest.raises(ConnectorError, match=said):
        url("tsql", **properties)


def test_a_connection_string_with_its_password_in_the_vault(postgres, monkeypatch):
    properties = {
        "connectionString": f"Server=127.0.0.1;Port={postgres.server.port};"
        f"Database={postgres.name};UID=loader",
        "password": {"type": "AzureKeyVaultSecret", "secretName": "db"},
    }
    define(
        postgres.factory, "linkedService", "db", type="AzurePostgreSql", typeProperties=properties
    )
    monkeypatch.setenv("HEADRACE_SECRET_DB", PASSWORD)
    assert postgres.rows("SELECT current_user") == [("loader",)]
    monkeypatch.setenv("HEADRACE_SECRET_DB", "a wrong one")
    message = postgres.failure("SELECT 1")
    assert "password authentication failed" in message
    assert "a wrong one" not in message


def test_a_definition_cannot_borrow_the_operators_password(postgres, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    properties = {
        "server": "127.0.0.1",
        "port": postgres.server.port,
        "database": postgres.name,
        "username": "loader",
    }
    define(postgres.factory, "linkedService", "db", type="PostgreSql", typeProperties=properties)
    assert "no password supplied" in postgres.failure("SELECT 1")


def test_a_headrace_database_is_refused_under_any_name(postgres):
    postgres.run("CREATE TABLE runs_activityrun (); CREATE TABLE factory_definition ()")
    assert "Headrace's own database" in postgres.failure("SELECT 1")


@pytest.mark.parametrize("target", ["../own.sqlite3", "/{home}/own.sqlite3", "link"])
def test_a_sqlite_binding_stays_out_of_the_home(sandbox, home, settings, target):
    settings.LOCAL_ROOTS = [str(home.parent)]
    (settings.DATABASES_ROOT / "link").symlink_to(home / "own.sqlite3")
    sandbox.bind("sqlite:///" + target.replace("/{home}", str(home)))
    assert "outside the folders" in sandbox.failure("SELECT 1")
    assert not (home / "own.sqlite3").exists()


def test_a_sqlite_file_made_by_another_program(sandbox):
    with closing(sqlite3.connect(settings.DATABASES_ROOT / "mine.db")) as mine, mine:
        mine.execute("CREATE TABLE sales (id INTEGER PRIMARY KEY, day DATE, anything)")
        mine.execute("INSERT INTO sales VALUES (5000000000, 'soon', 1), (1, '2027-06-01', 'a')")
    sandbox.bind("sqlite:///mine.db")
    attempt = sandbox.attempt("Lookup", dataset=sandbox.table(), source={}, firstRowOnly=False)
    assert attempt.output["value"] == [
        {"id": 1, "day": "2027-06-01", "anything": "a"},
        {"id": 5000000000, "day": "soon", "anything": "1"},
    ]


@pytest.mark.parametrize(
    "sql",
    [
        "ATTACH '{file}' AS other",
        "VACUUM INTO '{file}'",
        "SELECT load_extension('{file}')",
        "PRAGMA writable_schema = 1",
    ],
)
def test_sqlite_gives_no_access_to_files(sandbox, tmp_path, sql):
    sql = sql.format(file=tmp_path / "file")
    sandbox.failure(sql)
    # Should the translator ever let one through, the connection itself refuses it.
    service = Resolver(sandbox.factory).linked_service("db")
    with connect(service) as session, pytest.raises(ConnectorError, match="may not attach"):
        session.execute(sql)
    assert list(tmp_path.iterdir()) == []


def test_postgres_is_not_asked_for_files(postgres, tmp_path):
    for sql in ("SELECT 1; COPY (SELECT 1) TO '{}'", "SELECT pg_read_file('{}')"):
        assert "may not use" in postgres.failure(sql.format(tmp_path / "file"))
    assert postgres.rows("SELECT 'copy; COPY dblink' AS copy") == [("copy; COPY dblink",)]


def test_mysql_is_not_asked_for_files(mysql, tmp_path):
    for sql in ("SELECT 1 INTO OUTFILE '{}'", "LOAD DATA LOCAL INFILE '{}' INTO TABLE t"):
        assert "may not use" in mysql.failure(sql.format(tmp_path / "file"))


def test_a_missing_driver_is_named_with_its_install_command(sandbox, monkeypatch, closed_port):
    monkeypatch.setitem(sys.modules, "mssql_python", None)
    sandbox.bind(f"mssql://me:secret@127.0.0.1:{closed_port}/shop")
    assert "pip install mssql-python" in sandbox.failure("SELECT 1")


def test_a_binding_must_be_a_database(sandbox):
    sandbox.bind("a/folder")
    assert "must be a URL" in sandbox.failure("SELECT 1")


def test_an_at_sign_in_a_password_names_no_host(sandbox, monkeypatch, closed_port):
    monkeypatch.setenv("HEADRACE_SECRET_DB", password := "sword@127.0.0.1/fish")
    address = f"127.0.0.1:{closed_port}"
    sandbox.bind(f"postgresql://me:{password}@{address}/shop")
    assert "write each @ as %40" in sandbox.failure("SELECT 1")
    sandbox.bind(f"postgresql://me:${{HEADRACE_SECRET_DB}}@{address}/shop")
    assert f"database 'shop' at {address}" in sandbox.failure("SELECT 1")


@pytest.mark.parametrize("service_type", ["SqlServer", "Oracle"])
def test_a_script_is_runnable_in_a_sandbox_whatever_its_database(sandbox, service_type):
    define(sandbox.factory, "linkedService", "db", type=service_type)
    service = reference("LinkedService", "db")
    pipeline(
        sandbox.factory,
        activity("a", "Script", linkedServiceName=service, scripts=[{"text": "SELECT 1"}]),
    )
    assert readiness.report(sandbox.factory, "main").runnable
