"""The list of what a backup holds of storage/ and databases/."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from pydantic import TypeAdapter

LIST = "data.jsonl"

Kind = Literal["folder", "file", "link"]


class Item(NamedTuple):
    path: str  # from the home. It may hold bytes that are not UTF-8, unlike a member's name.
    kind: Kind
    content: str  # a file's member, or a link's target
    size: int
    mode: int
    modified_ns: int
    arrived: float  # its ctime, which no restore can set

    @property
    def place(self) -> Path:
        root, _, rest = self.path.partition("/")
        return roots()[root] / rest


def roots() -> dict[str, Path]:
    return {"storage": settings.STORAGE_ROOT, "databases": settings.DATABASES_ROOT}


def write(archive: ZipFile, items: Iterable[Item]) -> None:
    with archive.open(LIST, "w", force_zip64=True) as member:
        for item in items:
            member.write(json.dumps(item).encode() + b"\n")


def read(archive: ZipFile) -> list[Item]:
    """Each lies in a folder that is listed before it, so no name or link leads outside."""
    found: dict[str, Item] = {}
    folders, types = set(roots()), TypeAdapter(tuple[str, int, int, int, float])
    with archive.open(LIST) as member:
        for number, line in enumerate(member, 1):
            try:
                item = Item(*json.loads(line))
                types.validate_python((item.kind, *item[3:]), strict=True)
                is_plain = b"\0" not in os.fsencode(item.path) + os.fsencode(item.content)
            except (TypeError, ValueError):
                raise BadZipFile(f"line {number} of {LIST} cannot be read") from None
            parent, _, name = item.path.rpartition("/")
            if not is_plain or parent not in folders or name in ("", ".", ".."):
                raise BadZipFile(f"{item.path!a} is not a name inside storage/ or databases/")
            is_whole = item.kind in ("folder", "link") or (
                item.kind == "file" and archive.getinfo(item.content).file_size == item.size
            )
            if not is_whole or found.setdefault(item.path, item) is not item:
                raise BadZipFile(f"{item.path!a} is damaged")
            if item.kind == "folder":
                folders.add(item.path)
    return list(found.values())
