"""A factory's folders in storage/ and databases/. A deleted factory's are set aside."""

import logging
import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from django.conf import settings
from django.db import transaction

from factory.access import audit, vault
from factory.connectors import local_paths, seal
from factory.errors import Refused
from factory.models import Binding, Factory, Leftover

logger = logging.getLogger("headrace")


def leave(factory: Factory) -> bool:
    """For the transaction that deletes it. Nothing moves unless that commits."""
    if not _folders(factory.name):
        return False
    leftover = Leftover.objects.create(key=factory.name.lower())
    # Another factory's data stays where that expects it.
    if not user_of(factory.name):
        transaction.on_commit(partial(_try_to_move, leftover, whole=True))
    return True


def take(factory: Factory) -> None:
    """For the transaction that creates it, or makes it a sandbox."""
    waiting = _waiting(factory.name)
    if (waiting or factory.sandbox) and (user := user_of(factory.name)):
        raise Refused(
            f"The folders of a factory named '{factory}' are in use: {user} leads to them. "
            "Choose another name, or have that pointed elsewhere.",
            "Conflict",
        )
    for leftover in waiting:
        transaction.on_commit(partial(_try_to_move, leftover))


def demand_unused(name: str) -> None:
    """For a factory that no admin makes: what lies in its folders may be any other's data."""
    if any(files for folder in _folders(name) for _, _, files in os.walk(folder)):
        raise Refused(
            f"The folders of a factory named '{name}' are in use: they hold files. Choose another "
            "name, or have an admin make the factory.",
            "Conflict",
        )


def set_aside(name: str) -> None:
    """Do now what a deletion left undone, or refuse."""
    for leftover in _waiting(name):
        if user_of(name):
            return
        try:
            _move(leftover)
        except OSError as error:
            raise Refused(
                f"The data of the deleted factory '{name}' is still in its folders, and cannot be "
                f"moved to {seal.SET_ASIDE}: {error.strerror}."
            ) from error


def check_own(factory: Factory) -> None:
    """Before files are used: those of a factory's name may be a namesake's."""
    check_exists(factory)
    set_aside(factory.name)


def check_exists(factory: Factory) -> None:
    if not Factory.objects.filter(pk=factory.pk).exists():
        raise Refused(f"The factory '{factory}' was deleted.")


def whereabouts(name: str) -> str:
    """A sentence on what the last deleted factory of this name left. Empty if nothing."""
    leftover = Leftover.objects.filter(key=name.lower()).order_by("pk").last()
    if leftover is None:
        return ""
    if not leftover.is_set_aside and (user := user_of(name)):
        return f"The files and databases of the deleted factory stay, as {user} leads to them."
    coming = [] if leftover.is_set_aside else [each.parent for each in _folders(name)]
    places = [
        str(place.relative_to(root.parent))
        for root in _roots()
        if (place := _place(leftover, root)).exists() or root in coming
    ]
    where = " and ".join(places)
    return where and f"The deleted factory's data is set aside in {where}, in Headrace's home."


def _waiting(name: str) -> list[Leftover]:
    return list(Leftover.objects.filter(key=name.lower(), is_set_aside=False).order_by("pk"))


def _roots() -> tuple[Path, Path]:
    return settings.STORAGE_ROOT, settings.DATABASES_ROOT


def _folders(name: str) -> list[Path]:
    found = (each for root in _roots() for each in root.glob("*"))
    return [each for each in found if each.name.lower() == name.lower() and each.is_dir()]


def _place(leftover: Leftover, root: Path) -> Path:
    # Beside the folder, as storage/ may be a file system of its own.
    return root / seal.SET_ASIDE / f"{leftover.left_at:%Y%m%dT%H%M%SZ}-{leftover.pk}"


def user_of(name: str) -> str:
    """What else leads to this name's folders. Only the log names another factory."""
    for each in Binding.objects.filter(factory__deleted_at=None).select_related("factory"):
        if each.factory.name.lower() != name.lower() and _top_folder(each) == name.lower():
            logger.info("The binding '%s' of '%s' leads to '%s'.", each, each.factory, name)
            return "another factory's binding"
    is_listed = name.lower() in map(seal.top_folder, local_paths.listed())
    return "HEADRACE_LOCAL_ROOTS" if is_listed else ""


def _top_folder(binding: Binding) -> str | None:
    target = binding.target
    with suppress(Refused):
        target = vault.expand(binding.factory, target)
    path = seal.local_path(target)
    return seal.top_folder(path) if path else None


def _try_to_move(leftover: Leftover, *, whole: bool = False) -> None:
    try:
        _move(leftover, whole=whole)
    except OSError as error:
        logger.error("The data of the deleted factory '%s' is not set aside: %s", leftover, error)


@transaction.atomic
def _move(leftover: Leftover, *, whole: bool = False) -> None:
    # The row's lock makes others wait until the folders are clear.
    if not Leftover.objects.filter(pk=leftover.pk, is_set_aside=False).update(is_set_aside=True):
        return
    for folder in _folders(leftover.key):
        target = _place(leftover, folder.parent) / folder.name
        # A database cannot be split. Files that came later were put there for the next factory.
        if whole or folder.parent == settings.DATABASES_ROOT or folder.is_symlink():
            _rename(folder, target)
        else:
            _move_older(folder, target, leftover.left_at.timestamp())
    audit.record(
        "set aside", "files and databases", factory=leftover, detail=whereabouts(leftover.key)
    )


def _move_older(folder: Path, target: Path, moment: float) -> None:
    is_old = folder.stat().st_ctime <= moment
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            _move_older(Path(entry), target / entry.name, moment)
        elif entry.stat(follow_symlinks=False).st_ctime <= moment:
            _rename(Path(entry), target / entry.name)
    if is_old:
        with suppress(OSError):  # it holds newer files
            folder.rmdir()


def _rename(path: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    path.rename(target)
