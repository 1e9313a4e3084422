"""Paths start with the container, and the empty one is the whole account."""

from collections.abc import Iterator


def within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def related(one: str, other: str) -> bool:
    return within(one, other) or within(other, one)


def upwards(path: str) -> Iterator[str]:
    """The path, then each folder that it lies in."""
    while path:
        yield path
        path = parent(path)
    yield ""


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def container(path: str) -> str:
    return path.partition("/")[0]


def child(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name
