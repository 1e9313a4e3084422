"""A PostgreSQL server for Headrace's own tables.

`python -m tests.support.postgres COMMAND...` runs a command with TEST_DATABASE_URL set to one.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.product import alive, free_port


def programs():
    """The folder of PostgreSQL's server programs, or None."""
    found = [
        shutil.which("initdb"),
        *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))[::-1],
    ]
    return next((Path(path).parent for path in found if path), None)


class Postgres:
    def __init__(self, folder, *options):
        self.data = Path(folder) / "data"
        self.port = free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(folder, self.user)
        usual = ("--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync")
        self._call("initdb", *usual, *options)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.data} -c max_connections=200"
        self._call("pg_ctl", "start", "--wait", "-o", options, "-l", self.data / "log")
        self.pid = int((self.data / "postmaster.pid").read_text().split()[0])

    @property
    def running(self):
        return alive(self.pid)

    def stop(self, mode="fast"):
        self._call("pg_ctl", "stop", "--wait", "--mode", mode)

    def limit_file_size(self, limit):
        """Writes beyond `limit` bytes of any file fail, until the next call or the next start."""

        def limit_process(pid):  # which may have ended
            command = ["prlimit", f"--fsize={limit}:", f"--pid={pid}"]
            subprocess.run(command, user=self.user, group=self.user, stderr=subprocess.DEVNULL)

        limit_process(self.pid)  # first, so that new processes inherit the limit
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(self.pid).children():
                limit_process(child.pid)

    def execute(self, *statements):
        import psycopg

        options = "-c default_transaction_read_only=off"
        with psycopg.connect(self.url, autocommit=True, options=options) as connection:
            for statement in statements:
                connection.execute(statement)

    def _call(self, program, *args):
        subprocess.run(
            [programs() / program, "-D", self.data, *args],
            user=self.user,
            group=self.user,
            cwd=self.data.parent,
            check=True,
            stdout=subprocess.DEVNULL,
        )


@contextmanager
def running_postgres(*options):
    """`options` are initdb's."""
    with tempfile.TemporaryDirectory(prefix="headrace-postgres-") as folder:
        server = Postgres(folder, *options)
        server.start()
        try:
            yield server
        finally:
            if server.running:
                server.stop()


if __name__ == "__main__":
    with running_postgres() as postgres:
        # Only a power cut could tell the difference.
        postgres.execute("ALTER SYSTEM SET fsync = off", "SELECT pg_reload_conf()")
        status = subprocess.call(
            sys.argv[1:], env={**os.environ, "TEST_DATABASE_URL": postgres.url}
        )
    sys.exit(status)
