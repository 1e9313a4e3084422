"""Finds the line of a JSON text that a problem's path leads to."""

import re
from collections.abc import Iterable

from factory.definitions.base import Problem, json_path

_TOKEN = re.compile(r'"((?:[^"\\]|\\.)*+)"([ \t]*:)?|[{}\[\],\n]|[^\s"{}\[\],]+')
_POSITION = re.compile(r"\(line (\d+), column \d+\)")


def _lines_by_path(text: str) -> dict[str, int]:
    lines: dict[str, int] = {}
    steps: list[str | int] = []
    line = 1
    for token in _TOKEN.finditer(text):
        if token[0] == "\n":
            line += 1
        elif token[0] in "}]":
            del steps[-1:]
        elif token[0] == ",":
            if steps and isinstance(steps[-1], int):
                steps[-1] += 1
        else:
            if token[2] and steps:
                steps[-1] = token[1]
            lines.setdefault(json_path("", steps).casefold(), line)
            if token[0] in "{[":
                steps.append(0 if token[0] == "[" else "")
    return lines


def locate(problems: Iterable[Problem], text: str) -> list[tuple[Problem, int]]:
    """Each problem with its line. That of something absent is the line of what should hold it."""
    located: list[tuple[Problem, int]] = []
    lines: dict[str, int] = {}
    for problem in problems:
        if not problem.path:
            position = _POSITION.search(problem.message)
            located.append((problem, int(position[1]) if position else 1))
            continue
        lines = lines or _lines_by_path(text)
        path = problem.path.casefold()
        while path and path not in lines:
            path = path[: max(path.rfind("."), path.rfind("["), 0)]
        located.append((problem, lines.get(path, 1)))
    return located
