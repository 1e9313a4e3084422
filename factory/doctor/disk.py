"""The home: whether it can be written, has room, and is private."""

import os
import shlex
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings

from factory.doctor import tables
from factory.doctor.findings import Finding, advice, check, failed, ok

MB = 2**20
LEAST_ROOM, LITTLE_ROOM = 100 * MB, 1024 * MB


def _places() -> list[Path]:
    """What Headrace writes to, any of which may be a volume. Or where the home would be made."""
    home: Path = settings.HOME
    if not home.exists():
        return [next(each for each in home.parents if each.exists())]
    inside = [settings.STORAGE_ROOT, settings.DATABASES_ROOT, settings.UPGRADES_ROOT]
    inside += [home / name for name in ("scratch", "servers", "prepare.lock")]
    if file := tables.sqlite_file():
        inside += sorted(file.parent.glob(f"{file.name}*"))
    return [home, *filter(Path.exists, inside)]


@check("disk", otherwise=ok("The home can be written to."))
def writable() -> Iterator[Finding]:
    for path in _places():
        if not os.access(path, os.W_OK) and path.exists():  # SQLite's files come and go
            yield failed(
                f"This user cannot write to {path}.",
                "Run Headrace as its owner, give it to this user, or mount it for writing.",
            )
    for root in settings.LOCAL_ROOTS:
        if not Path(root).is_dir():
            yield advice(
                f"HEADRACE_LOCAL_ROOTS lists {root}, which is no folder here.",
                "Make or mount it, or take it off the list.",
            )


@check("disk")
def room() -> Iterator[Finding]:
    volumes = {each.stat().st_dev: each for each in reversed(_places()) if each.is_dir()}
    file = tables.sqlite_file()
    remedy = "Free some room, or set HEADRACE_RETENTION_DAYS to keep less history."
    for device, folder in volumes.items():
        free = shutil.disk_usage(folder).free
        said = f"{folder} has {free // MB:,} MB free."
        if free < LEAST_ROOM:
            yield failed(said, remedy)
        elif file and file.exists() and file.stat().st_dev == device and file.stat().st_size > free:
            yield advice(f"{said} An upgrade could not copy the database.", remedy)
        else:
            yield advice(said, remedy) if free < LITTLE_ROOM else ok(said)


@check("keys", otherwise=ok("No other user can read a key's file."))
def private() -> Iterator[Finding]:
    keys: Path = settings.KEYS_ROOT
    for file in sorted(keys.iterdir()) if keys.exists() else ():
        mode, remedy = file.stat().st_mode, f"Run `chmod 600 {shlex.quote(str(file))}`."
        if not file.is_file():
            continue
        if mode & stat.S_IROTH and all(each.stat().st_mode & stat.S_IXOTH for each in file.parents):
            yield failed(f"Every user of this machine can read {file}.", remedy)
        elif mode & (stat.S_IRWXG | stat.S_IRWXO):
            yield advice(f"{file} is not for its owner alone.", remedy)
    if settings.HOME.exists() and settings.HOME.stat().st_mode & stat.S_IRWXO:
        yield advice(
            "Other users of this machine can look into the home.",
            f"Run `chmod o= {shlex.quote(str(settings.HOME))}`.",
        )
