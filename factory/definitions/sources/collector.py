"""From files to entries. A bad file becomes a problem, so that all of them are reported."""

from pathlib import PurePosixPath
from typing import Any

from factory.definitions import kinds
from factory.definitions.base import Json, Problem, describe, member
from factory.definitions.documents import Unreadable
from factory.definitions.sources import arm, layout
from factory.definitions.sources.files import Files
from factory.definitions.sources.source import Entry, Source, without_duplicates
from factory.errors import Refused

UNKNOWN_KIND = "file"
_NOTHING_FOUND = (
    "No definitions were found. Give a definition's JSON file, a folder that holds "
    "pipeline/, dataset/, linkedService/ or trigger/, or an ARM export."
)


class Collector:
    """`arm_parameters` takes the place of the parameter file that lies beside a template."""

    def __init__(self, files: Files, arm_parameters: PurePosixPath | None = None) -> None:
        self.files = files
        self.source = Source()
        self.entries: list[Entry] = []
        # What gallery templates hold. They overlap, and a definition's own file outranks them.
        self.fallbacks: list[Entry] = []
        self._arm_parameters = arm_parameters
        self._templates: list[tuple[PurePosixPath, Json, list[Entry]]] = []

    def finish(self) -> Source:
        source = self.source
        self._add_templates()
        source.entries = without_duplicates(self.entries, self.fallbacks)
        if not (source.entries or source.settings_problems) and source.settings is None:
            raise Refused("\n".join([_NOTHING_FOUND, *source.notes[:5]]))
        return source

    def read_file(
        self, path: PurePosixPath, kind: str | None, *, in_git_folder: bool = False
    ) -> None:
        try:
            document = self.files.read(path)
        except Unreadable as error:
            self.add_unreadable(path, kind, str(error))
        else:
            self.add(path, document, kind, in_git_folder=in_git_folder)

    def add(
        self, path: PurePosixPath, document: Any, kind: str | None, *, in_git_folder: bool = False
    ) -> None:
        if arm.is_template(document):
            into = self.fallbacks if in_git_folder else self.entries
            self._templates.append((path, document, into))
        elif arm.is_parameter_file(document) or _is_manifest(path, document):
            self.source.notes.append(f"{path} belongs to an ARM template, and is no definition")
        elif not isinstance(document, dict):
            self.add_unreadable(path, kind, f"must be a JSON object, not {describe(document)}")
        elif kind := kinds.evident(document) or kind or kinds.likely(document):
            name = member(document, "name") or member(document, "properties", "name")
            name = name if isinstance(name, str) else path.stem
            self.entries.append(Entry(kind, name, document, str(path)))
        else:
            shape = '{"name": ..., "properties": {...}}'
            self.add_unreadable(path, kind, f"must be a definition, {shape}, or an ARM template")

    def _add_templates(self) -> None:
        """They come last, as one that another links to counts only as a part of that one."""
        deployed = [document for _, document, into in self._templates if into is self.entries]
        self.source.has_template = bool(deployed)
        chosen = self._chosen_parameters(self._arm_parameters, deployed)
        read, parts = [], set()
        for path, document, into in self._templates:
            given = chosen if into is self.entries else None
            if given is None:
                beside = self._read_companion(layout.parameter_file(path, self.files.paths))
                given = member(beside, "parameters")
            published = self._read_companion(layout.globals_file(path, self.files.paths))
            template = arm.Template(document, path, given, self.files)
            try:
                read.append((path, into, template.entries(published)))
            except Unreadable as error:
                self.add_unreadable(path, None, str(error))
            parts |= template.parts
            self.source.notes += template.notes
        for path, into, entries in read:
            if path not in parts:
                into += entries

    def _chosen_parameters(self, path: PurePosixPath | None, templates: list[Json]) -> Json | None:
        """Whatever keeps these values from counting is an error, or the defaults would stand."""
        if path is None:
            return None
        try:
            if not templates:
                raise Unreadable(
                    "gives values to an ARM template, and these definitions come from none. "
                    "Load the ARM export, or use bindings and globalParameters instead"
                )
            if not self.files.has(path):
                raise Unreadable("is not among the JSON files that were given")
            given = member(self.files.read(path), "parameters")
            if not isinstance(given, dict) or not all(map(_is_given, given.values())):
                shape = '{"parameters": {"name": {"value": ...}}}'
                raise Unreadable(f"must be an ARM parameter file, {shape}")
            unknown = set(given).intersection(*(arm.undeclared(each, given) for each in templates))
            if unknown:
                listed = ", ".join(sorted(unknown)[:10])
                raise Unreadable(f"sets parameters that the template does not have: {listed}")
        except Unreadable as error:
            self.add_unreadable(path, None, str(error))
            return None
        return given

    def _read_companion(self, path: PurePosixPath | None) -> Any:
        if path is not None:
            try:
                return self.files.read(path)
            except Unreadable as error:
                self.add_unreadable(path, None, str(error))
        return None

    def read_settings(self, path: PurePosixPath) -> None:
        self.source.home = self.files.top and self.files.top.at(str(path.parent))
        try:
            self.source.settings = self.files.read(path)
        except Unreadable as error:
            self.source.settings_problems.append(Problem("", str(error)))

    def add_unreadable(self, path: PurePosixPath, kind: str | None, message: str) -> None:
        problems = [Problem("", message)]
        self.entries.append(Entry(kind or UNKNOWN_KIND, path.stem, None, str(path), problems))


def _is_given(parameter: Any) -> bool:
    return isinstance(parameter, dict) and any(
        key.casefold() in ("value", "reference") for key in parameter
    )


def _is_manifest(path: PurePosixPath, document: Any) -> bool:
    return path.name == "manifest.json" and member(document, "properties") is None
