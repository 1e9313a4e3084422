"""Emptying a sandbox."""

from pathlib import Path

from django.conf import settings

from factory.access import audit
from factory.catalog import projects
from factory.connectors import folders
from factory.connectors.databases import places
from factory.connectors.removing import remove_tree, unlock
from factory.definitions.base import Problem
from factory.errors import Refused
from factory.models import Factory


def reset(factory: Factory) -> list[Problem]:
    """Removes its files and databases, and deploys its projects again. Gives their problems."""
    if not factory.sandbox:
        raise Refused(f"Only a sandbox can be reset, and '{factory}' is not one.")
    folders.check_own(factory)
    if user := folders.user_of(factory.name):
        raise Refused(f"The sandbox cannot be reset, as {user} leads to its folders.")
    if factory.runs.filter(ended_at=None).exists():
        raise Refused("The sandbox has runs that have not ended. Wait for them, or cancel them.")
    try:
        with places.locked(factory):
            # Accounts and containers stay, as storage triggers watch them.
            _empty(settings.STORAGE_ROOT / factory.name, folders_kept=2)
            _empty(places.folder_of(factory), but=".projects")
    except OSError as error:
        raise Refused(f"{error.filename} cannot be removed: {error.strerror}.") from None
    finally:
        audit.record("reset", "files and databases", factory=factory)
    return list(projects.deploy_named(factory, None))


def _empty(folder: Path, folders_kept: int = 0, but: str = "") -> None:
    unlock(folder)
    for each in (path for path in folder.glob("*") if path.name != but):
        if each.is_symlink() or not each.is_dir():
            each.unlink()
        elif folders_kept:
            _empty(each, folders_kept - 1)
        else:
            remove_tree(each)
