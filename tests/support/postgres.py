"""A PostgreSQL server for Headrace's own tables.

`python -m tests.support.postgres COMMAND...` runs a command with TEST_DATABASE_URL set to one.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.product import free_port


def programs():
    """The folder of PostgreSQL's server programs, or None."""
    found = [
        shutil.which("initdb"),
        *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))[::-1],
    ]
    return next((Path(path).parent for path in found if path), None)


class Postgres:
    def __init__(self, folder):
        self.data = Path(folder) / "data"
        self.port = free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(folder, self.user)
        self._call("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync")

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.data} -c max_connections=200"
        self._call("pg_ctl", "start", "--wait", "-o", options, "-l", self.data / "log")

    def stop(self, mode="fast"):
        self._call("pg_ctl", "stop", "--wait", "--mode", mode)

    def _call(self, program, *args):
        subprocess.run(
            [programs() / program, "-D", self.data, *args],
            user=self.user,
            cwd=self.data.parent,
            check=True,
            stdout=subprocess.DEVNULL,
        )


@contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory(prefix="headrace-postgres-") as folder:
        server = Postgres(folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()


if __name__ == "__main__":
    with running_postgres() as postgres:
        status = subprocess.call(
            sys.argv[1:], env={**os.environ, "TEST_DATABASE_URL": postgres.url}
        )
    sys.exit(status)
