"""Which of this machine's folders a factory may use."""

import os
from pathlib import Path

from django.conf import settings

from factory.connectors.errors import ConnectorError


def allowed(written: str, base: Path, factory: str = "") -> Path:
    """A path relative to `base`, with its links followed. Elsewhere the home is closed.

    A binding may name all of `base`, and a definition of `factory` only that one's folder in it.
    Both may name what the operator lists.
    """
    path = Path(os.path.realpath(base / written.replace("\0", "")))
    own = base.resolve() / factory
    # The factory's folder may be a link to another in `base`, which only the operator can make.
    if path.is_relative_to(own.resolve()) and path.is_relative_to(base.resolve()):
        return path
    for root in listed():
        is_open = root.is_relative_to(base.resolve()) or not is_in(path, closed())
        if path.is_relative_to(root) and is_open:
            return path
    raise ConnectorError(
        f"{path} is outside the folders that this factory may use. Choose a place under {own}, or "
        + "have an admin bind the linked service to it, or " * bool(factory)
        + "ask the operator to list a root in HEADRACE_LOCAL_ROOTS.",
        "PathOutsideStore",
    )


def listed() -> list[Path]:
    return [Path(each).resolve() for each in settings.LOCAL_ROOTS]


def closed() -> list[Path]:
    """The home, and the parts of it that links have put elsewhere."""
    parts = (settings.KEYS_ROOT, settings.STORAGE_ROOT, settings.DATABASES_ROOT)
    others = (settings.HOME / each for each in ("upgrades", "scratch"))
    return [each.resolve() for each in (settings.HOME, *parts, *others)]


def is_in(path: Path, folders: list[Path]) -> bool:
    return any(map(path.is_relative_to, folders))
