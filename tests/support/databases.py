"""Real PostgreSQL and MariaDB servers on loopback, and a factory that runs SQL on them."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from sqlalchemy.engine import make_url

from factory.models import Binding, Factory
from tests.support.build import activity, define, pipeline, reference
from tests.support.engine import last, own, run_pipeline
from tests.support.needs import missing
from tests.support.product import free_port

PASSWORD = "s3cret;pass"
# Such as mssql://sa:password@127.0.0.1/master?TrustServerCertificate=yes. Tests add databases.
SQL_SERVER = os.environ.get("TEST_SQLSERVER_URL")
SERVERS = ["postgres", "mysql", *["sqlserver"] * bool(SQL_SERVER)]


@dataclass(frozen=True)
class Server:
    scheme: str
    port: int

    def connect(self, database=None):
        """As the server's administrator."""
        if self.scheme == "postgresql":
            import psycopg

            return psycopg.connect(
                host="127.0.0.1", port=self.port, user="postgres", dbname=database, autocommit=True
            )
        import pymysql

        return pymysql.connect(
            host="127.0.0.1", port=self.port, user="root", database=database, autocommit=True
        )

    def execute(self, *statements, database=None):
        with closing(self.connect(database)) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else None

    def new_database(self):
        """An empty database, which the user `loader` may fill."""
        name = f"db_{uuid.uuid4().hex[:12]}"
        if self.scheme == "postgresql":
            self.execute(f"CREATE DATABASE {name} OWNER loader")
        else:
            self.execute(f"CREATE DATABASE {name}", f"GRANT ALL ON {name}.* TO loader@'127.0.0.1'")
        return name

    def url(self, database):
        return f"{self.scheme}://loader:s3cret%3Bpass@127.0.0.1:{self.port}/{database}"


class SqlServer(Server):
    def connect(self, database=None):
        from factory.connectors.databases.backends import sqlserver

        return sqlserver.SqlServer(make_url(self.url(database)), None, bound=True).connection

    def new_database(self):
        self.execute(f"CREATE DATABASE {(name := f'headrace_test_{uuid.uuid4().hex[:12]}')}")
        return name

    def url(self, database):
        return make_url(SQL_SERVER).set(database=database).render_as_string(hide_password=False)


@pytest.fixture(scope="session")
def sqlserver_server():
    return SqlServer("mssql", 0)


def _program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    return found or missing(f"{name} is not installed")


@contextmanager
def _running(server, folder, set_up, serve, stop):
    # Neither server agrees to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    if user:
        shutil.chown(folder, user)
    with (Path(folder) / "log").open("w+") as log:
        common = {"cwd": folder, "user": user, "stdout": log, "stderr": log}
        prepared = subprocess.run(set_up, check=False, **common)
        assert prepared.returncode == 0, Path(log.name).read_text()
        process = subprocess.Popen(serve, **common)
        try:
            while not _answers(server):
                assert process.poll() is None, Path(log.name).read_text()
                time.sleep(0.05)
            yield server
        finally:
            process.send_signal(stop)
            process.wait()


def _answers(server):
    try:
        server.connect().close()
    except ImportError:
        raise
    except Exception:
        return False
    return True


@contextmanager
def running_postgres():
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb, postgres = _program("initdb", *installed), _program("postgres", *installed)
    server = Server("postgresql", free_port())
    with tempfile.TemporaryDirectory() as folder:
        rules = Path(folder) / "pg_hba.conf"
        rules.write_text("host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 md5\n")
        set_up = [initdb, "-D", "data", "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync"]
        serve = [postgres, "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(server.port), "-k", ""]
        with _running(server, folder, set_up, [*serve, f"--hba_file={rules}"], signal.SIGQUIT):
            server.execute(f"CREATE ROLE loader LOGIN PASSWORD '{PASSWORD}'")
            yield server


@pytest.fixture(scope="session")
def postgres_server():
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mysql_server():
    install, mariadb = _program("mariadb-install-db"), _program("mariadbd", "/usr/sbin")
    server = Server("mysql", free_port())
    with tempfile.TemporaryDirectory() as folder:
        common = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"]
        set_up = [install, *common, "--auth-root-authentication-method=normal", "--skip-test-db"]
        serve = [
            mariadb,
            *common,
            "--bind-address=127.0.0.1",
            f"--port={server.port}",
            f"--socket={folder}/socket",
            "--skip-name-resolve",
            "--character-set-server=utf8mb4",
            "--innodb-flush-log-at-trx-commit=0",
        ]
        with _running(server, folder, set_up, serve, signal.SIGKILL):
            server.execute(f"CREATE USER loader@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'")
            yield server


@dataclass
class Database:
    """The linked service `db` of a factory, reached through pipelines of one activity."""

    factory: Factory
    kind: str = "sandbox"
    server: Server | None = None
    name: str = ""

    def attempt(self, type, **settings):
        definition = pipeline(self.factory, activity("step", type, **settings))
        return last(run_pipeline(definition), "step")

    def script(self, *texts, parameters=None, **settings):
        blocks = [{"type": "Query", "text": text, "parameters": parameters} for text in texts]
        service = reference("LinkedService", "db")
        return self.attempt("Script", scripts=blocks, linkedServiceName=service, **settings)

    def run(self, *texts, **settings):
        attempt = self.script(*texts, **settings)
        assert attempt.status == "Succeeded", attempt.error
        return own(attempt.output)

    def records(self, text, **settings):
        return self.run(text, **settings)["resultSets"][-1]["rows"]

    def rows(self, text, **settings):
        return [tuple(record.values()) for record in self.records(text, **settings)]

    def failure(self, text, **settings):
        attempt = self.script(text, **settings)
        assert attempt.status == "Failed", attempt.output
        assert attempt.error["failureType"] == "UserError", attempt.error
        return attempt.error["message"]

    def table(self, table="sales", schema="dbo"):
        """A reference to a dataset for the table."""
        define(
            self.factory,
            "dataset",
            table,
            type="AzureSqlTable",
            linkedServiceName=reference("LinkedService", "db"),
            typeProperties={"schema": schema, "table": table},
        )
        return reference("Dataset", table)

    def bind(self, target):
        Binding.objects.update_or_create(
            factory=self.factory, key="db", defaults={"linked_service": "db", "target": target}
        )


@pytest.fixture
def sandbox(factory):
    """An Azure SQL linked service in a sandbox."""
    define(factory, "linkedService", "db", type="AzureSqlDatabase", typeProperties={})
    return Database(factory)


@pytest.fixture(params=["sandbox", *SERVERS])
def database(request, sandbox):
    """The same, and then bound to each server, so that its T-SQL is translated for that."""
    if request.param == "sandbox":
        return sandbox
    server = request.getfixturevalue(f"{request.param}_server")
    bound = Database(sandbox.factory, request.param, server, server.new_database())
    bound.bind(server.url(bound.name))
    return bound


def _defined(server, kind, service_type):
    factory = Factory.objects.create(name="live", sandbox=False)
    name = server.new_database()
    settings = {
        "server": "127.0.0.1",
        "port": server.port,
        "database": name,
        "username": "loader",
        "password": {"type": "SecureString", "value": PASSWORD},
    }
    define(factory, "linkedService", "db", type=service_type, typeProperties=settings)
    return Database(factory, kind, server, name)


@pytest.fixture
def postgres(db, postgres_server):
    """A PostgreSQL linked service that connects where its definition says."""
    return _defined(postgres_server, "postgres", "PostgreSqlV2")


@pytest.fixture
def mysql(db, mysql_server):
    return _defined(mysql_server, "mysql", "MySql")
