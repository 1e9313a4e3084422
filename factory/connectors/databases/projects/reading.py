"""From files, folders and .sqlproj files to scripts, with SQLCMD's includes and variables."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from urllib.parse import unquote

from lxml import etree

from factory.definitions import limits
from factory.definitions.documents import Unreadable
from factory.definitions.sources.trees import Spot
from factory.errors import Refused

BEFORE, MAIN, AFTER = "PreDeploy", "Build", "PostDeploy"
MAX_INCLUDES = 20
_COMMAND = re.compile(r"\s*(:[a-z]+|!!)\s*(.*?)\s*", re.IGNORECASE)
_VARIABLE = re.compile(r"\$\((\w[\w-]*)\)")
# Where comments and strings are, so that a variable or a command in a comment is left alone.
_PARTS = re.compile(r"'[^']*'|\[[^\]\n]*\]|(--[^\n]*|/\*.*?(?:\*/|\Z))", re.DOTALL)
_USUAL_COLLATION = re.compile(r"|\d+, *CI|\w*Latin1_General\w*_CI_AS", re.IGNORECASE)


@dataclass(frozen=True)
class Problem:
    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


@dataclass
class Script:
    stage: str
    lines: list[str] = field(default_factory=list)
    origins: list[tuple[str, int]] = field(default_factory=list)  # each line's file and number

    def problem(self, line: int, message: str) -> Problem:
        return Problem(*self.origins[min(max(line, 1), len(self.origins)) - 1], message)


@dataclass
class Project:
    scripts: list[Script] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    files: int = 0


def read(paths: list[Spot], base: Spot, variables: Mapping[str, str], database: str) -> Project:
    """Files are named from `base`. `variables` outrank a project's defaults."""
    reader = _Reader(base, {key.lower(): value for key, value in variables.items()}, database)
    for path in paths:
        if not (path.is_file or path.is_folder):
            raise Refused(f"There is no file or folder {path.path_from(base)}.")
        reader.add(path)
    if not reader.listed and not reader.project.problems:
        raise Refused(f"There are no .sql files in {', '.join(p.path_from(base) for p in paths)}.")
    return reader.finish()


def _is(spot: Spot, suffix: str) -> bool:
    return spot.name.lower().endswith(suffix)


def _sql_files(folder: Spot) -> list[Spot]:
    """Without what a build has written."""
    found = (each for each in folder.files() if _is(each, ".sql"))
    return [each for each in found if each.parts[len(folder.parts)].lower() not in ("bin", "obj")]


class _Reader:
    def __init__(self, base: Spot, given: dict[str, str], database: str) -> None:
        self.base, self.given, self.project = base, given, Project()
        self.defaults = {"databasename": database}
        self.listed: dict[Spot, str] = {}  # each file's stage
        self.included: set[Spot] = set()
        self.projects: set[Spot] = set()
        self.size = 0

    def add(self, path: Spot) -> None:
        projects = [each for each in path.children() if _is(each, ".sqlproj")]
        if len(projects) > 1:
            raise Refused(f"{path.path_from(self.base)} holds several projects. Name one.")
        if projects or _is(path, ".sqlproj"):
            self._add_project((projects or [path])[0], (BEFORE, MAIN, AFTER))
            return
        for file in _sql_files(path) if path.is_folder else [path]:
            named = re.search(r"(pre|post)-?deploy", file.name.lower())
            self.listed[file] = {"pre": BEFORE, "post": AFTER}[named[1]] if named else MAIN

    def _note(self, file: Spot, line: int, message: str) -> None:
        self.project.problems.append(Problem(file.path_from(self.base), line, message))

    def _add_project(self, file: Spot, stages: tuple[str, ...]) -> None:
        if file in self.projects:
            return
        self.projects.add(file)
        try:
            parser = etree.XMLParser(resolve_entities=False, remove_comments=True, encoding="utf-8")
            root = etree.fromstring(file.text().encode(), parser)
        except (Unreadable, etree.XMLSyntaxError) as error:
            self._note(file, getattr(error, "lineno", 1), str(error))
            return
        for each in root.iterfind("{*}PropertyGroup/{*}*"):
            is_collation = etree.QName(each).localname in ("DefaultCollation", "ModelCollation")
            if is_collation and not _USUAL_COLLATION.fullmatch(named := (each.text or "").strip()):
                message = f"A sandbox's database cannot have the collation {named}."
                self._note(file, each.sourceline or 1, message)  # type: ignore[arg-type]
        is_sdk = root.get("Sdk") or root.find("{*}Sdk") is not None
        own = dict.fromkeys(_sql_files(file.parent) if is_sdk else (), MAIN)
        for item in root.iterfind("{*}ItemGroup/{*}*"):
            kind, named = etree.QName(item).localname, item.get("Include", "")
            if kind == "SqlCmdVariable":
                self.defaults.setdefault(
                    named.lower(), (item.findtext("{*}DefaultValue") or "").strip()
                )
            elif kind == "ProjectReference" and not any("Database" in str(c.tag) for c in item):
                self._add_project(file.parent.at(unquote(named)), (MAIN,))  # of the same database
            elif kind in (BEFORE, MAIN, AFTER) or (kind == "None" and is_sdk):
                own |= dict.fromkeys(
                    _matching(file.parent, item.get("Remove", "") * (kind == MAIN)), ""
                )
                own |= dict.fromkeys(_matching(file.parent, named), kind)
        self.listed |= {each: stage for each, stage in own.items() if stage in stages}

    def finish(self) -> Project:
        read = {file: self._script(file, stage) for file, stage in self.listed.items()}
        # One that another includes runs only there.
        self.project.scripts = [s for file, s in read.items() if s and file not in self.included]
        self.project.files = len(self.listed.keys() | self.included)
        self.project.problems = list(dict.fromkeys(self.project.problems))
        return self.project

    def _script(self, file: Spot, stage: str) -> Script | None:
        script, known = Script(stage), len(self.project.problems)
        self._expand(file, script, self.defaults | self.given, 0)
        return script if len(self.project.problems) == known else None

    def _expand(self, file: Spot, script: Script, variables: dict[str, str], depth: int) -> None:
        try:
            text = re.sub(r"\r\n?", "\n", file.text())
        except Unreadable as error:
            self._note(file, 1, str(error))
            return
        self.size += len(text) + 1000
        if self.size > limits.SOURCE_BYTES:
            raise Refused(f"The SQL comes to more than {limits.size(limits.SOURCE_BYTES)}.")
        text = _PARTS.sub(
            lambda it: re.sub(r"\$(?=\()|(?m:^\s*)[:!]", _blank, it[0]) if it[1] else it[0], text
        )
        name = file.path_from(self.base)
        for number, written in enumerate(text.split("\n"), 1):
            for unset in (v for v in _VARIABLE.findall(written) if v.lower() not in variables):
                self._note(file, number, f"The SQLCMD variable {unset} has no value.")
            line = _VARIABLE.sub(lambda it: variables.get(it[1].lower(), ""), written)
            if not (command := _COMMAND.fullmatch(line)):
                script.lines += (parts := line.split("\n"))
                script.origins += [(name, number)] * len(parts)
            elif refusal := self._obey(file, command, script, variables, depth):
                self._note(file, number, refusal)

    def _obey(
        self,
        file: Spot,
        command: re.Match[str],
        script: Script,
        variables: dict[str, str],
        depth: int,
    ) -> str:
        word, rest = command[1].lower(), command[2]
        if word == ":setvar" and (parts := rest.split(None, 1)):
            variables[parts[0].lower()] = "".join(parts[1:]).strip('"').replace('""', '"')
        elif word == ":r":
            included = file.parent.at(re.sub(r"\s+--.*|;$", "", rest).replace('"', ""))
            if not included.is_file or depth == MAX_INCLUDES:
                return f"The included file {rest} does not exist, or includes itself."
            self.included.add(included)
            self._expand(included, script, variables, depth + 1)
        elif word != ":on":
            return f"Headrace does not have SQLCMD's command {command[1]}."
        return ""


def _blank(found: re.Match[str]) -> str:
    return f"{found[0][:-1]} "


def _matching(folder: Spot, written: str) -> Iterator[Spot]:
    for each in filter(
        None, (unquote(part).strip().replace("\\", "/") for part in written.split(";"))
    ):
        if "*" not in each:
            yield folder.at(each)
            continue
        pattern = each.lower().replace("**/", "*")
        yield from (
            f for f in _sql_files(folder) if fnmatchcase(f.path_from(folder).lower(), pattern)
        )
