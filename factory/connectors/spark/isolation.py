"""Bubblewrap's command line: no network, and of this machine only its programs and some folders."""

import os
import shutil
import site
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from django.conf import settings

import factory
from factory.connectors import local_paths
from factory.connectors.errors import Unsupported
from factory.connectors.spark import syscalls

SCRATCH = "/tmp"
SHARED_MEMORY = 64 * 1024 * 1024
# Not all of /usr or of a Python environment, where operators keep settings too.
_SYSTEM = (
    *("/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts"),
    *(f"/usr/{each}" for each in ("bin", "sbin", "lib", "lib64", "libexec", "share", "local/lib")),
)
_OF_PYTHON = ("bin", "lib", "lib64", "pyvenv.cfg")
_APART = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
    *("--die-with-parent", "--new-session", "--hostname", "localhost"),
)

_works: set[str] = set()


def is_used(sandbox: bool) -> bool:
    """False if the operator lets this factory do without. Raises if its notebooks are off."""
    if not (reason := lack()):
        return True
    if sandbox:
        raise Unsupported(f"A sandbox runs a notebook only in isolation. {reason}")
    if not settings.NOTEBOOKS_WITHOUT_ISOLATION:
        raise Unsupported(
            f"Notebooks are off, as they cannot be isolated. {reason} Or the operator can set "
            "HEADRACE_NOTEBOOKS_WITHOUT_ISOLATION=true, which gives every editor all that "
            "Headrace's own user has."
        )
    return False


def lack() -> str:
    """Why notebooks cannot be isolated on this machine. Empty if they can."""
    if sys.platform != "linux" or not syscalls.program():
        return "That needs Linux on x86-64 or ARM64, with bubblewrap."
    if not (program := shutil.which("bwrap")):
        return "Install bubblewrap 0.8 or later, as with `apt install bubblewrap`."
    if program not in _works:
        with command(None, []) as (prefix, descriptor):
            tried = subprocess.run(
                [*prefix, "true"], pass_fds=[descriptor], capture_output=True, text=True, env={}
            )
        if tried.returncode:
            return (
                "It needs bubblewrap 0.8 or later, and the right to make user namespaces, which "
                f"Docker and Ubuntu withhold by default. Here it said: {tried.stderr.strip()[:300]}"
            )
        _works.add(program)
    return ""


@contextmanager
def command(scratch: Path | None, writable: Sequence[Path]) -> Iterator[tuple[list[str], int]]:
    """What goes before a command, and a descriptor to pass. Folders keep their paths."""
    descriptor, end = os.pipe()
    os.write(end, syscalls.program() or b"")
    os.close(end)
    options = [
        *(*_APART, "--seccomp", str(descriptor), "--proc", "/proc", "--dev", "/dev"),
        *("--size", str(SHARED_MEMORY), "--tmpfs", "/dev/shm", "--remount-ro", "/dev"),
        *(("--bind", str(scratch), SCRATCH) if scratch else ()),
        *_folders(writable),
        # Sail reads the zone's name from this link.
        *("--ro-bind", str(files("tzdata") / "zoneinfo/UTC"), "/etc/zoneinfo/UTC"),
        *("--symlink", "/etc/zoneinfo/UTC", "/etc/localtime", "--remount-ro", "/"),
    ]
    try:
        yield [shutil.which("bwrap") or "bwrap", *options, "--"], descriptor
    finally:
        os.close(descriptor)


def _folders(writable: Sequence[Path]) -> Iterator[str]:
    shown = dict.fromkeys(_programs(), "--ro-bind") | dict.fromkeys(writable, "--bind")
    # The home may lie inside a folder that is shown.
    hidden = [
        folder / root.relative_to(folder.resolve())
        for root in local_paths.closed()
        for folder in shown
        if root.is_dir() and folder.resolve() in root.parents
    ]
    for path in sorted({*shown, *hidden}, key=lambda each: each.parts):
        yield from (shown[path], str(path), str(path)) if path in shown else ("--tmpfs", str(path))
    for path in set(hidden) - set(shown):
        yield from ("--remount-ro", str(path))


def _programs() -> list[Path]:
    prefixes = {sys.prefix, sys.base_prefix, str(Path(sys.executable).resolve().parents[1])}
    found = [
        *map(Path, _SYSTEM),
        *(Path(prefix, each) for prefix in prefixes for each in _OF_PYTHON),
        *map(Path, packages()),
        Path(factory.__file__).parent,
    ]
    return [x for x in found if x.exists() and not any(other in x.parents for other in found)]


def packages() -> list[str]:
    return [*site.getsitepackages(), *([site.getusersitepackages()] * bool(site.ENABLE_USER_SITE))]
