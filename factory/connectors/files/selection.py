"""Which files a dataset and an activity's `storeSettings` mean."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from factory.connectors import options
from factory.connectors.errors import ConnectorError, PathNotFound
from factory.connectors.files.datasets import Location
from factory.connectors.files.stores.base import Entry, Store, join
from factory.definitions.base import Json

MAX_FILE_LIST_BYTES = 16 * 1024 * 1024


@dataclass(frozen=True)
class Selected:
    entry: Entry
    relative: str  # to the folder that was searched


@dataclass(frozen=True)
class Selection:
    files: list[Selected]
    base: str
    is_named: bool = False  # one file, by its name
    is_wildcard: bool = False


class Wildcard:
    """`*` is any run of characters, `?` is one or none, and `^` escapes."""

    def __init__(self, pattern: str) -> None:
        self.tokens: list[str] = re.findall(r"\^[*?^]|.", pattern, re.DOTALL)
        self.is_literal = not {"*", "?"} & set(self.tokens)
        self.literal = "".join(token[-1] for token in self.tokens)

    def matches(self, name: str) -> bool:
        # Bit n of `ends` says that the tokens so far can match name[:n]. A regular expression
        # would take exponential time over a pattern with many stars.
        everywhere = (1 << len(name) + 1) - 1
        ends = 1
        for token in self.tokens:
            if token == "*":
                ends = everywhere & -(ends & -ends)
            elif token == "?":
                ends |= ends << 1 & everywhere
            else:
                at = sum(1 << n for n, letter in enumerate(name) if letter == token[-1])
                ends = (ends & at) << 1
            if not ends:
                return False
        return bool(ends >> len(name))


def select(store: Store, location: Location, settings: Json, *, recursive: bool) -> Selection:
    """In path order. A missing file or folder raises; a wildcard may match nothing."""
    if not store.has_folders:
        name = unquote(urlsplit(store.describe(location.name)).path).rpartition("/")[2]
        return Selection([Selected(Entry(location.name), join(name) or "data")], "", is_named=True)
    if listing := options.name(settings, "fileListPath"):
        return _listed(store, location, listing)
    selection = _search(store, location, settings, recursive)
    files = [each for each in selection.files if modified_within(each.entry, settings)]
    files.sort(key=lambda each: each.relative)
    return Selection(files, selection.base, selection.is_named, selection.is_wildcard)


def modified_within(entry: Entry, settings: Json) -> bool:
    start = options.moment(settings, "modifiedDatetimeStart")
    end = options.moment(settings, "modifiedDatetimeEnd")
    moment = entry.modified
    return moment is None or ((not start or start <= moment) and (not end or moment < end))


def _search(store: Store, location: Location, settings: Json, recursive: bool) -> Selection:
    if prefix := options.name(settings, "prefix"):
        base, _, start = f"{join(location.container)}/{prefix.lstrip('/')}".rpartition("/")
        return _matching(store, join(base), [], Wildcard("*"), True, start)
    folder = options.name(settings, "wildcardFolderPath")
    pattern = options.name(settings, "wildcardFileName")
    if not (folder or pattern):
        entry = store.stat(location.path)
        if entry and not entry.is_folder:
            return Selection([Selected(entry, entry.name)], location.base, is_named=True)
        if entry and (not location.name or location.name.endswith("/")):
            found = _below(store, entry.path, [], Wildcard("*"), recursive)
            return Selection(list(found), entry.path)
        if Wildcard(location.path).is_literal:
            raise _missing(store, location, entry)
    *steps, name = join(
        location.container, folder or location.folder, pattern or location.name or "*"
    ).split("/")
    wildcards = [Wildcard(step) for step in steps]
    fixed = next((n for n, each in enumerate(wildcards) if not each.is_literal), len(steps))
    base = "/".join(each.literal for each in wildcards[:fixed])
    return _matching(store, base, wildcards[fixed:], Wildcard(name), recursive)


def _matching(
    store: Store, base: str, folders: list[Wildcard], name: Wildcard, deep: bool, prefix: str = ""
) -> Selection:
    return Selection(list(_below(store, base, folders, name, deep, prefix)), base, is_wildcard=True)


def _below(
    store: Store, base: str, folders: list[Wildcard], name: Wildcard, deep: bool, prefix: str = ""
) -> Iterator[Selected]:
    for entry in store.files(base, prefix) if deep or folders else store.children(base):
        relative = entry.path[len(base) :].lstrip("/")
        *steps, last = relative.split("/")
        depth_fits = len(steps) >= len(folders) if deep else len(steps) == len(folders)
        if entry.is_folder or not depth_fits:
            continue
        if name.matches(last) and all(map(Wildcard.matches, folders, steps)):
            yield Selected(entry, relative)


def _listed(store: Store, location: Location, listing: str) -> Selection:
    path = join(listing)
    if store.stat(path) is None:
        path = next(filter(store.stat, [join(location.container, listing)]), path)
    with store.open(path) as file:
        content = file.read(MAX_FILE_LIST_BYTES + 1)
    try:
        if len(content) > MAX_FILE_LIST_BYTES:
            raise ValueError("it is longer than 16 MB")
        names = [join(line.strip()) for line in content.decode("utf-8-sig").splitlines()]
    except ValueError as error:
        raise ConnectorError(f"Cannot read the list {store.name_of(path)}: {error}.") from None
    files = []
    for name in dict.fromkeys(filter(None, names)):
        entry = store.stat(join(location.base, name))
        if entry is None or entry.is_folder:
            raise store.not_found(join(location.base, name))
        files.append(Selected(entry, name))
    return Selection(files, location.base)


def _missing(store: Store, location: Location, found: Entry | None) -> PathNotFound:
    message = store.not_found(location.path).message
    if found:
        return PathNotFound(f"{store.name_of(location.path)} is a folder, not a file.")
    with suppress(ValueError):
        first, second, *_ = location.path.split("/")
        if first == second == location.container:
            message += (
                f" ('{first}' is there twice: the dataset names the container, and so does the "
                "folder path, as a storage trigger's folderPath does.)"
            )
    return PathNotFound(message)
