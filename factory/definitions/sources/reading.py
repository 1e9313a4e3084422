"""From a path or an upload to a Source. A bad file becomes a problem, so all are reported."""

import io
from pathlib import Path, PurePosixPath
from typing import Any

from factory.definitions import kinds, limits
from factory.definitions.base import Problem, describe, member
from factory.definitions.documents import Unreadable
from factory.definitions.sources import arm, layout
from factory.definitions.sources.files import Files, opener
from factory.definitions.sources.source import SETTINGS_FILE, Entry, Source, without_duplicates
from factory.errors import Refused

UNKNOWN_KIND = "file"


def read_path(path: Path | str) -> Source:
    path = Path(path)
    try:
        if path.is_dir():
            return Reader(Files.in_folder(path)).read_all()
        with path.open("rb") as file:
            data = file.read(limits.FILE_BYTES + 1)
        if _is_zip(path.name, data):
            return read_upload(path.name, data)
        # An ARM template needs the files beside it.
        files = Files.in_folder(path.parent, deep=False) if b'"resources"' in data else None
        files = files or Files(path.absolute().parent.name, ())
        for published in path.parent.glob("globalParameters/*_GlobalParameters.json"):
            files.add(PurePosixPath("globalParameters", published.name), opener(published))
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}.") from None
    return _read_one(files, path.name, data)


def read_upload(name: str, data: bytes) -> Source:
    """One JSON file, or a zip archive of anything that `read_path` takes."""
    if len(data) > limits.FILE_BYTES:
        raise Refused(
            f"{name} is larger than {limits.size(limits.FILE_BYTES)}, which is the limit."
        )
    if _is_zip(name, data):
        return Reader(Files.in_zip(name, data)).read_all()
    return _read_one(Files("", ()), name, data)


def _is_zip(name: str, data: bytes) -> bool:
    return name.lower().endswith(".zip") or data.startswith(b"PK\x03\x04")


def _read_one(files: Files, name: str, data: bytes) -> Source:
    path = PurePosixPath(PurePosixPath(name).name or "upload.json")
    files.add(path, lambda: io.BytesIO(data))
    return Reader(files).read_one(path)


class Reader:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.source = Source()
        self.entries: list[Entry] = []
        # What gallery templates hold. They overlap, and a definition's own file outranks them.
        self.fallbacks: list[Entry] = []

    def read_one(self, path: PurePosixPath) -> Source:
        if path.name == SETTINGS_FILE:
            self._read_settings(path)
        else:
            self._read_file(path, kinds.named(self.files.name))
        return self._finish()

    def read_all(self) -> Source:
        roots = layout.git_roots(self.files.paths)
        factories = [root for root in roots if self._holds_definitions(roots[root])]
        exports = [path for path in layout.exports(self.files.paths) if not layout.place(path)]
        exports = exports or layout.exports(self.files.paths)
        at_top = [path for path in exports if path.parent == layout.TOP]
        if factories and (layout.TOP in factories or not at_top):
            root = self._only(factories, "factories")
            self._read_git_folder(root, roots[root])
        elif exports:
            template = self._only(at_top or exports, "ARM exports")
            root = template.parent
            self._read_file(template, None)
        else:
            root = self._common_folder()
            self._read_git_folder(root, roots.get(root, {}), loose=True)
        if root / SETTINGS_FILE in self.files.paths:
            self._read_settings(root / SETTINGS_FILE)
        return self._finish()

    def _finish(self) -> Source:
        self.source.entries = without_duplicates(self.entries, self.fallbacks)
        if not (self.source.entries or self.source.settings or self.source.settings_problems):
            raise Refused(
                " ".join(f"{note}." for note in self.source.notes[:5])
                + " " * bool(self.source.notes)
                + "No definitions were found. Give a definition's JSON file, a folder that holds "
                "pipeline/, dataset/, linkedService/ or trigger/, or an ARM export."
            )
        return self.source

    def _holds_definitions(self, files: dict[PurePosixPath, str]) -> bool:
        """Repositories also have folders such as pipelines/ that belong to a build system."""
        for path in (path for path, kind in files.items() if kind in kinds.USED):
            try:
                document = self.files.read(path)
            except Unreadable:
                return True
            if member(document, "properties") is not None or _is_factory_template(document):
                return True
        return False

    def _only(self, found: list[PurePosixPath], what: str) -> PurePosixPath:
        chosen = layout.TOP if layout.TOP in found else found[0]
        if len(found) > 1 and chosen != layout.TOP:
            listed = ", ".join(map(str, found[:10]))
            raise Refused(
                f"{self.files.name} holds {len(found)} {what}. Give one of them: {listed}"
            )
        self.source.notes += [
            f"{each} is another factory, and is left out" for each in found if each != chosen
        ]
        return chosen

    def _common_folder(self) -> PurePosixPath:
        """Archives wrap their content in a folder."""
        homes = {(layout.place(path) or (path.parent,))[0] for path in self.files.paths}
        return homes.pop() if len(homes) == 1 else layout.TOP

    def _read_git_folder(
        self, root: PurePosixPath, files: dict[PurePosixPath, str], *, loose: bool = False
    ) -> None:
        for path in self.files.paths:
            if path in files:
                self._read_file(path, files[path], in_git_folder=True)
            elif path.parent == root and path.name != SETTINGS_FILE:
                self._read_top_file(path, loose=loose)
            elif path.parent.parent == root and path.parent != root:
                self._read_other_kind(path)

    def _read_top_file(self, path: PurePosixPath, *, loose: bool) -> None:
        folder_kind = kinds.named(self.files.name)
        try:
            document = self.files.read(path)
        except Unreadable as error:
            if loose:
                self._add_unreadable(path, folder_kind, str(error))
            return
        is_definition = kinds.evident(document) or kinds.likely(document)
        if loose and (is_definition or arm.is_template(document) or folder_kind in kinds.USED):
            self._add(path, document, folder_kind if folder_kind in kinds.USED else None)
        elif is_definition:
            self.source.notes.append(
                f"{path} is not in a folder such as pipeline/, and is left out"
            )

    def _read_other_kind(self, path: PurePosixPath) -> None:
        """Azure adds kinds over time. A folder of their files is kept under its own name."""
        try:
            document = self.files.read(path)
        except Unreadable:
            return
        if member(document, "name") and isinstance(member(document, "properties"), dict):
            kind = path.parent.name
            if kinds.is_valid(kind) and kinds.evident(document) not in kinds.USED:
                self._add(path, document, kind)
            else:
                self.source.notes.append(f"{path} is not in a folder of its kind, and is left out")

    def _read_file(
        self, path: PurePosixPath, kind: str | None, *, in_git_folder: bool = False
    ) -> None:
        try:
            document = self.files.read(path)
        except Unreadable as error:
            self._add_unreadable(path, kind, str(error))
        else:
            self._add(path, document, kind, in_git_folder=in_git_folder)

    def _add(
        self, path: PurePosixPath, document: Any, kind: str | None, *, in_git_folder: bool = False
    ) -> None:
        if arm.is_template(document):
            self._add_template(path, document, self.fallbacks if in_git_folder else self.entries)
        elif arm.is_parameter_file(document) or _is_manifest(path, document):
            self.source.notes.append(f"{path} belongs to an ARM template, and is no definition")
        elif not isinstance(document, dict):
            self._add_unreadable(path, kind, f"must be a JSON object, not {describe(document)}")
        elif kind := kinds.evident(document) or kind or kinds.likely(document):
            name = member(document, "name") or member(document, "properties", "name")
            name = name if isinstance(name, str) else path.stem
            self.entries.append(Entry(kind, name, document, str(path)))
        else:
            shape = '{"name": ..., "properties": {...}}'
            self._add_unreadable(path, kind, f"must be a definition, {shape}, or an ARM template")

    def _add_template(self, path: PurePosixPath, document: Any, entries: list[Entry]) -> None:
        parameters = self._read_companion(layout.parameter_file(path, self.files.paths))
        published = self._read_companion(layout.globals_file(path, self.files.paths))
        template = arm.Template(document, str(path), parameters)
        try:
            entries += template.entries(published)
        except Unreadable as error:
            self._add_unreadable(path, None, str(error))
        self.source.notes += template.notes

    def _read_companion(self, path: PurePosixPath | None) -> Any:
        if path is not None:
            try:
                return self.files.read(path)
            except Unreadable as error:
                self._add_unreadable(path, None, str(error))
        return None

    def _read_settings(self, path: PurePosixPath) -> None:
        try:
            self.source.settings = self.files.read(path)
        except Unreadable as error:
            self.source.settings_problems.append(Problem("", str(error)))

    def _add_unreadable(self, path: PurePosixPath, kind: str | None, message: str) -> None:
        problems = [Problem("", message)]
        self.entries.append(Entry(kind or UNKNOWN_KIND, path.stem, None, str(path), problems))


def _is_factory_template(document: Any) -> bool:
    resources = member(document, "resources") if arm.is_template(document) else ()
    return any(kinds.of_resource(member(resource, "type")) in kinds.USED for resource in resources)


def _is_manifest(path: PurePosixPath, document: Any) -> bool:
    return path.name == "manifest.json" and member(document, "properties") is None
