"""A factory as a Git-integration folder, with its secrets masked."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from factory.catalog import environments, factory_file, registry, settings_file
from factory.catalog.history import revisions
from factory.catalog.sections import named
from factory.definitions import documents, kinds, names, secrets
from factory.definitions.base import Json, member
from factory.definitions.global_parameters import declared_in, governing, with_declared
from factory.definitions.siblings import Siblings
from factory.definitions.sources import SETTINGS_FILE, layout
from factory.definitions.sources.files import Files
from factory.errors import Refused
from factory.models import Factory, document_of

_FOLDERS = {kinds.PRIVATE_ENDPOINT: f"managedVirtualNetwork/default/{kinds.PRIVATE_ENDPOINT}"}
_SETTINGS = PurePosixPath(SETTINGS_FILE)


@dataclass
class Export:
    files: list[PurePosixPath] = field(default_factory=list)
    # Files of definitions that the factory once had, in just that form.
    removed: list[PurePosixPath] = field(default_factory=list)
    # Other files that were in the folder already and belong to no definition. A load reads them.
    strays: list[PurePosixPath] = field(default_factory=list)


def files_of(
    factory: Factory, written: Json | None = None, *, for_admin: bool = True
) -> Iterator[tuple[PurePosixPath, Any]]:
    """`written` is the headrace.json that is there. Only an admin sees where bindings lead."""
    siblings = factory.siblings()
    for definition in factory.definitions.order_by("kind", "key"):
        yield _path(definition.kind, definition.name), secrets.mask(definition.document, siblings)
    yield _SETTINGS, settings_file.of(factory, written, for_admin=for_admin)


def cautions(factory: Factory) -> list[str]:
    return [sentence for find in registry.cautions for sentence in find(factory)]


def to_folder(factory: Factory, folder: Path) -> Export:
    """Write each file whole or not at all. What the factory never had stays in the folder."""
    if folder.exists() and not folder.is_dir():
        raise Refused(f"{folder} is a file, and an export needs a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    present = Files.in_folder(folder)
    written = _written_settings(present, folder)
    files = dict(files_of(factory, written))
    if written is not None and factory.environment:
        _keep_shared_values(factory, files, present)
    for relative, document in files.items():
        path = folder / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.new")
        draft.write_bytes(documents.dump(document).encode())
        draft.replace(path)

    export, siblings = Export(list(files)), factory.siblings()
    # Where letter case is ignored, a file that was just written can be there under another name.
    own = {_identity(folder / path) for path in files}
    for relative, kind in layout.git_roots(present.paths).get(layout.TOP, {}).items():
        if _identity(folder / relative) in own:
            continue
        if _was_stored(factory, kind, _read(present, relative), relative, siblings):
            (folder / relative).unlink()
            export.removed.append(relative)
        else:
            export.strays.append(relative)
    return export


def to_zip(factory: Factory, *, for_admin: bool = True) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, document in files_of(factory, for_admin=for_admin):
            archive.writestr(str(path), documents.dump(document))
    return buffer.getvalue()


def _path(kind: str, name: str) -> PurePosixPath:
    return PurePosixPath(_FOLDERS.get(kind, kind), names.file_name(name))


def _written_settings(present: Files, folder: Path) -> Json | None:
    if not present.has(_SETTINGS):
        return None
    written: Json = _read(present, _SETTINGS)
    if not settings_file.is_sound(written):
        raise Refused(
            f"Nothing was written: {folder / SETTINGS_FILE} has errors, and replacing it could "
            "lose its environments. Mend it with the help of `headrace validate`, or remove it."
        )
    if any(each.get("armParameters") for each in written.get(environments.KEY, {}).values()):
        raise Refused(
            f"Nothing was written: the environments of {folder / SETTINGS_FILE} are for an ARM "
            "template, which the exported files would hide. Export to another folder."
        )
    return written


def _keep_shared_values(factory: Factory, files: dict[PurePosixPath, Any], present: Files) -> None:
    """A factory file may serve other environments, so what differs goes into this one."""
    own = settings_file.environment_in(files[_SETTINGS], factory)
    stored = {each.name: each.document for each in factory.definitions.filter(kind=kinds.FACTORY)}
    if not (chosen := governing(stored.items(), factory.name)):
        return
    paths = {name: _path(kinds.FACTORY, name) for name in stored}
    shared = {name: declared_in(_read(present, x)) for name, x in paths.items() if present.has(x)}
    at_top = None if chosen[0] in shared else files[_SETTINGS].get(factory_file.KEY)
    base = named(stored, str(own.get(factory_file.KEY) or at_top or "")) or chosen[0]
    if base != chosen[0]:
        shared.setdefault(base, declared_in(files[paths[base]]))
        if chosen[0] not in shared:  # the load made it, as a copy of the environment's file
            del files[paths[chosen[0]]]
    for name in {base, chosen[0]}:
        if paths[name] in files:
            files[paths[name]] = with_declared(files[paths[name]], shared.get(name, {}))
    stated = own.get("globalParameters") or {}
    if over := factory_file.difference(shared.get(base, {}), declared_in(chosen[1]), stated):
        own["globalParameters"] = over


def _was_stored(
    factory: Factory, kind: str, document: Any, path: PurePosixPath, siblings: Siblings
) -> bool:
    name = member(document, "name")
    history = revisions.of(factory, kind, name if isinstance(name, str) else path.stem)
    pairs = history.values_list("previous", "version") if document else ()
    stored = (document_of(each) for each in {each for pair in pairs for each in pair if each})
    return any(document in (each, secrets.mask(each, siblings)) for each in stored)


def _read(files: Files, path: PurePosixPath) -> Any:
    try:
        return files.read(path)
    except documents.Unreadable:
        return None


def _identity(path: Path) -> tuple[int, int]:
    status = path.lstat()
    return status.st_dev, status.st_ino
