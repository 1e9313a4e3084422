"""Problems, each with the draft and the activity that it is in."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from factory.authoring import activities
from factory.definitions.base import Json, Problem, json_path


@dataclass(frozen=True)
class Finding:
    kind: str
    name: str
    problem: Problem
    activity: str = ""

    @property
    def label(self) -> str:
        setting = self.problem.path.rpartition(".")[2] * (not self.problem.path.endswith("]"))
        return " / ".join(filter(None, [self.name, self.activity, setting]))


def located(kind: str, name: str, document: Json, problems: Iterable[Problem]) -> Iterator[Finding]:
    places = [(json_path("", each.steps), each.name) for each in activities.everywhere(document)]
    for problem in problems:
        around = (activity for path, activity in reversed(places) if problem.path.startswith(path))
        yield Finding(kind, name, problem, next(around, ""))
