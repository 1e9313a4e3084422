"""The product as users run it: real `headrace` processes, with a home and database of their own."""

import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from urllib.parse import urlsplit

import psutil
import pytest
import requests

from factory.db import fence
from tests.support.folders import repository
from tests.support.needs import ROOT


def free_port():
    """Left in TIME_WAIT: a server can bind it, but for a minute no other test is given it."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        with socket.create_connection(server.getsockname()):
            server.accept()[0].close()
        return server.getsockname()[1]


def alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def wait_for(condition, seconds=90, what=None):
    """Return what `condition` gives once that is true."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Gave up waiting for {what or condition}.")
        time.sleep(0.05)
    return result


@contextmanager
def new_database(server_url, copy_of=""):
    """The URL of a new database on a PostgreSQL server, or "" without one."""
    if not server_url:
        yield ""
        return
    import psycopg

    name = f"headrace_{uuid.uuid4().hex}"
    template = urlsplit(copy_of).path.removeprefix("/") or "DEFAULT"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    try:
        yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
    finally:
        with psycopg.connect(server_url, autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


class Product:
    def __init__(self, folder, database_url="", program=(sys.executable, ROOT / "manage.py")):
        self.folder = folder
        self.home = folder / "home"
        self.storage = self.home / "storage"
        self.program = list(program)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log_path = folder / "headrace.log"
        self.processes = []
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("HEADRACE", "DJANGO"))
        }
        self.env = {**inherited, "HEADRACE_HOME": str(self.home), "DATABASE_URL": database_url}

    # Commands and servers

    def command(self, *args, check=True, input=None):
        result = subprocess.run(
            [*self.program, *map(str, args)],
            env=self.env,
            cwd=self.folder,
            input=input,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert not check or result.returncode == 0, result.stdout + result.stderr
        return result

    def json(self, *args, check=True):
        return json.loads(self.command(*args, "--json", check=check).stdout)

    def load(self, factory, *options, settings=None, **kinds):
        """For example `load("shop", "--sandbox", pipeline={"main": properties})`."""
        source = self.folder / f"source-{uuid.uuid4().hex}"
        repository(source, settings=settings, **kinds)
        self.command("load", source, "--factory", factory, *options)

    def start_triggers(self, *, but=""):
        """All at once, which for thousands is much quicker than a command for each."""
        self.command(
            "shell",
            "-c",
            "from django.db import transaction; from triggers import lifecycle\n"
            "with transaction.atomic():\n"
            f"    for trigger in Trigger.objects.exclude(name={but!r}): lifecycle.start(trigger)",
        )

    def start(self, *args):
        with self.log_path.open("a") as log:
            process = psutil.Popen(
                [*self.program, *map(str, args)],
                env=self.env,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process

    def serve(self, *args):
        process = self.start("serve", "--port", self.port, *args)

        def ready():
            assert process.poll() is None, self.log
            return self.healthy()

        wait_for(ready)
        return process

    def healthy(self):
        with suppress(requests.ConnectionError):
            return requests.get(f"{self.url}/healthz", timeout=30).ok

    def stop(self):
        running = [process for process in self.processes if process.poll() is None]
        children = [child for process in running for child in process.children(recursive=True)]
        for process in running:
            process.terminate()
        for process in psutil.wait_procs(running + children, timeout=20)[1]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.processes.clear()

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def sign_in_link(self):
        return re.findall(r"one-time link: (\S+)", self.log)[-1]

    def pids(self, name):
        """The live processes that clusters started under this name, oldest first."""
        started = re.findall(rf"Started the {name} as process (\d+)", self.log)
        return [int(pid) for pid in started if alive(int(pid))]

    def connect(self):
        """Reaches the product's database from outside, without trusting its code."""
        if self.env["DATABASE_URL"]:
            import psycopg

            connection = psycopg.connect(self.env["DATABASE_URL"], autocommit=True)
            connection.execute(f"SET {fence.SETTING} = '{fence.password()}'")
        else:
            path = self.home / "headrace.sqlite3"
            connection = sqlite3.connect(path, timeout=30, isolation_level=None)
            connection.create_function(fence.password(), 0, int)
        return closing(connection)

    def sql(self, query):
        with self.connect() as connection:
            return connection.execute(query).fetchall()

    def count(self, rows):
        return self.sql(f"SELECT count(*) FROM {rows}")[0][0]

    # REST

    @cached_property
    def token(self):
        return self.command("token", f"tests-{uuid.uuid4().hex[:8]}").stdout.strip()

    def address(self, factory, path=""):
        provider = "subscriptions/s/resourceGroups/g/providers/Microsoft.DataFactory"
        return f"{self.url}/{provider}/factories/{factory}/{path}".rstrip("/")

    def rest(self, method, factory, path="", body=None, **query):
        response = requests.request(
            method,
            self.address(factory, path),
            params={"api-version": "2018-06-01", **query},
            json=body,
            headers={"Authorization": f"Bearer {self.token}"},
            timeout=60,
        )
        assert response.ok, response.text
        return response.json() if response.content else None

    def query(self, factory, path="queryPipelineRuns", **filters):
        """Every page of a run query, for example `query("shop", Status="Failed")`."""
        body = {
            "lastUpdatedAfter": "2000-01-01T00:00:00Z",
            "lastUpdatedBefore": "2100-01-01T00:00:00Z",
            "filters": [
                {"operand": name, "operator": "Equals", "values": [value]}
                for name, value in filters.items()
            ],
        }
        found = []
        while True:
            page = self.rest("POST", factory, path, body)
            found += page["value"]
            if not page.get("continuationToken"):
                return found
            body["continuationToken"] = page["continuationToken"]

    def create_run(self, factory, pipeline, /, **arguments):
        return self.rest("POST", factory, f"pipelines/{pipeline}/createRun", arguments)["runId"]

    def activities(self, factory, run_id):
        return self.query(factory, f"pipelineruns/{run_id}/queryActivityruns")

    def finished(self, factory, run_id, seconds=90):
        def ended():
            run = self.rest("GET", factory, f"pipelineruns/{run_id}")
            return run["runEnd"] and run

        return wait_for(ended, seconds, what=f"run {run_id}")


@contextmanager
def running_product(folder, database_server=None, *, template=None):
    """Its database is empty, or a copy of that of the product `template`."""
    server = os.environ.get("TEST_DATABASE_URL", "") if database_server is None else database_server
    with new_database(server, template.env["DATABASE_URL"] if template else "") as url:
        product = Product(folder, url)
        if template and not url:
            product.home.mkdir(mode=0o700)
            for file in template.home.glob("headrace.sqlite3*"):
                shutil.copy(file, product.home)
        try:
            yield product
        finally:
            product.stop()


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    """A template that spares each test the migrations."""
    with running_product(tmp_path_factory.mktemp("migrated")) as product:
        product.command("migrate")
        yield product


@pytest.fixture
def product(tmp_path_factory, migrated):
    """Nothing runs until the test calls `serve` or `start`."""
    with running_product(tmp_path_factory.mktemp("product"), template=migrated) as product:
        yield product
        if product.log_path.exists():
            print(product.log)  # shown if the test fails
