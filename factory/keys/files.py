"""The folder `keys/` in the home."""

import os
from pathlib import Path

from django.conf import settings


def path(name: str) -> Path:
    folder: Path = settings.KEYS_ROOT
    return folder / name


def read(name: str) -> str:
    try:
        return path(name).read_text(errors="replace").strip()
    except FileNotFoundError:
        return ""


def write(name: str, *keys: str) -> None:
    """Whole or not at all, and on the disk before anything is stored under the keys."""
    draft = path(f"{name}.new")
    draft.touch(mode=0o600)
    with draft.open("w") as file:
        file.writelines(f"{key}\n" for key in keys)
        file.flush()
        if os.geteuid() == 0:  # or `sudo` would leave the server a file that it cannot read
            owner = settings.KEYS_ROOT.stat()
            os.fchown(file.fileno(), owner.st_uid, -1)
        os.fsync(file.fileno())
    draft.rename(path(name))
    for folder in (settings.KEYS_ROOT, settings.KEYS_ROOT.parent):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
