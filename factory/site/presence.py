"""`headrace health`: whether this machine's own servers work. It starts no Django.

A server keeps a file in the home locked while it lives. The file says where its web server
listens and whether it has a loop, which touches the file whenever it has reached the database.
"""

import fcntl
import http.client
import json
import os
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

LONGEST_SILENCE_SECONDS = 60  # a frozen loop is replaced sooner
ANSWER_SECONDS = 5
NO_CLUSTER = "No cluster is running."


@contextmanager
def announced(home: Path, listener: socket.socket | None, *, has_loop: bool) -> Iterator[Path]:
    folder = _folder(home)
    folder.mkdir(parents=True, exist_ok=True)
    for left in folder.glob("*.json"):
        if not _is_held(left):
            left.unlink(missing_ok=True)
    path = folder / f"{uuid.uuid4().hex}.json"
    with path.with_suffix(".new").open("w") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)  # unlike flock's, this lock does not pass to children
        json.dump({"web": listener and listener.getsockname()[:2], "loop": has_loop}, file)
        file.flush()
        os.utime(file.name, (0, 0))
        Path(file.name).rename(path)
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)


def touch(path: Path) -> None:
    with suppress(OSError):  # which must not stop a loop
        os.utime(path, (time.time(),) * 2)  # by our clock, not a file server's


def report(home: Path) -> None:
    if reason := lack(home):
        raise SystemExit(reason)
    print("ok")


def lack(home: Path) -> str:
    """What is wrong, if anything. A drained cluster is healthy."""
    try:
        servers = [path for path in _folder(home).glob("*.json") if _is_held(path)]
        lacks = [_lack_of(path) for path in servers]
    except OSError as error:
        return str(error)
    if not servers:
        return f"No server of the home {home} is running on this machine."
    return " ".join(filter(None, lacks))


def reachable(host: str) -> str:
    """Where this machine finds a server that listens on `host`."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)


def _folder(home: Path) -> Path:
    return home / "servers" / socket.gethostname()  # containers may share a home


def _is_held(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError) as error:
        return error.filename is None  # else it could not even be opened
    except FileNotFoundError:
        pass
    return False


def _lack_of(path: Path) -> str:
    server = json.loads(path.read_text())
    if server["loop"] and time.time() - path.stat().st_mtime > LONGEST_SILENCE_SECONDS:
        return "The cluster's loop has not reached the database in the last minute."
    return _lack_of_web(*server["web"]) if server["web"] else ""


def _lack_of_web(host: str, port: int) -> str:
    web = http.client.HTTPConnection(reachable(host), port, timeout=ANSWER_SECONDS)
    try:
        with closing(web):
            web.request("GET", "/healthz")
            response = web.getresponse()
            status = str(json.load(response)["status"])
    except (OSError, ValueError, http.client.HTTPException):
        return f"The web server on port {port} does not answer."
    return "" if response.status == 200 or status == NO_CLUSTER else status
