"""Puts a backup's files back: first aside, and into place once the database is filled."""

import os
import shutil
from collections import Counter
from pathlib import Path
from zipfile import ZipFile

from factory.db.backup.items import Item, roots
from factory.errors import Refused
from factory.notebooks.job import DRAFT

# In each root, as that may be a file system of its own.
ASIDE = f"{DRAFT}restore"


def demand_free(items: list[Item]) -> None:
    # Factories' names ignore case, so a folder that differs only in that is taken too.
    taken = {
        f"{name}/{each.name}".lower() for name, root in roots().items() for each in root.glob("*")
    }
    for item in _tops(items):
        if item.path.lower() in taken:
            raise Refused(
                f"The home has {item.path} already, and a restore overwrites nothing. Move it "
                "away, set HEADRACE_HOME to a new folder, or add --without-data."
            )


def demand_room(items: list[Item]) -> None:
    disks = {name: root.stat().st_dev for name, root in roots().items()}
    needed: Counter[int] = Counter()
    for item in items:
        needed[disks[item.path.partition("/")[0]]] += item.size
    for name, root in roots().items():
        if (size := needed[disks[name]]) > (free := shutil.disk_usage(root).free):
            raise Refused(f"The data needs {size:,} bytes, and the disk of {root} has {free:,}.")


def unpack(archive: ZipFile, items: list[Item]) -> None:
    for item in _tops(items):
        _aside(item).parent.mkdir(exist_ok=True)
    # Links come last: where case is ignored, one could stand for a folder that is listed later.
    for item in sorted(items, key=lambda each: each.kind == "link"):
        place = _aside(item)
        if item.kind == "folder":
            place.mkdir()
        elif item.kind == "link":
            place.symlink_to(item.content)
        else:
            with archive.open(item.content) as member, place.open("xb") as file:
                shutil.copyfileobj(member, file, 1024**2)
    for item in reversed(items):
        if item.kind != "link":
            _aside(item).chmod(item.mode & 0o777 | 0o700 * (item.kind == "folder"))
        os.utime(_aside(item), ns=(item.modified_ns,) * 2, follow_symlinks=False)
    if items:
        os.sync()


def publish(items: list[Item]) -> None:
    demand_free(items)
    for item in _tops(items):
        _aside(item).rename(item.place)


def clear() -> None:
    for root in roots().values():
        if (root / ASIDE).exists():
            shutil.rmtree(root / ASIDE)


def _tops(items: list[Item]) -> list[Item]:
    return [each for each in items if each.path.count("/") == 1]


def _aside(item: Item) -> Path:
    root, _, rest = item.path.partition("/")
    return roots()[root] / ASIDE / rest
