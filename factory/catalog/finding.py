"""Searching a factory's definitions. It reads only masked text, so it can confirm no secret."""

import uuid
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from factory.definitions import kinds, secrets
from factory.definitions.base import Json, json_path, member
from factory.definitions.documents import Steps
from factory.definitions.renaming.places import Place, activities_in
from factory.definitions.siblings import Siblings
from factory.models import Factory, document_of

Question = tuple[str, str | None, str]  # what `Siblings.is_secure` is asked


class Text(NamedTuple):
    steps: Steps
    activity: str  # the innermost that it is in, if any
    shown: str
    is_activity_name: bool = False

    @property
    def path(self) -> str:
        return json_path("", self.steps)


class Entry(NamedTuple):
    kind: str
    name: str
    texts: tuple[Text, ...]
    folded: str  # all of them, to rule the entry out at once

    def matching(self, wanted: str) -> list[Text]:
        if wanted not in self.folded:
            return []
        return [each for each in self.texts if wanted in each.shown.casefold()]


def flat(text: str) -> str:
    """Line breaks and indentation do not count."""
    return " ".join(text.split())


def entry_of(kind: str, name: str, shown: Json) -> Entry:
    """`shown` is masked."""
    root = Place.root(shown)
    activities = {each.steps[1:]: str(member(each.value, "name")) for each in activities_in(root)}
    found = (_texts(x.value, x.steps[1:], "", activities) for x in root.inner("properties"))
    texts = tuple(text for each in found for text in each)
    return Entry(kind, name, texts, "\n".join(each.shown for each in texts).casefold())


def entries(factory: Factory) -> list[Entry]:
    rows = factory.definitions.filter(kind__in=kinds.USED).order_by("key", "kind")
    return _entries(factory, tuple(rows.values_list("kind", "name", "version_id")))


@lru_cache(maxsize=8)
def _entries(factory: Factory, rows: tuple[tuple[str, str, uuid.UUID], ...]) -> list[Entry]:
    siblings, found = factory.siblings(), []
    for row in rows:
        # An argument is secret if its parameter is, which another definition's version decides.
        entry, asked = _masked(*row, frozenset())
        secure = frozenset(each for each in asked if siblings.is_secure(*each))
        found.append(_masked(*row, secure)[0] if secure else entry)
    return found


class _Answers(Siblings):
    def __init__(self, secure: Iterable[Question]) -> None:
        super().__init__()
        self.secure, self.asked = set(secure), set[Question]()

    def is_secure(self, kind: str, name: str | None, parameter: str) -> bool:
        self.asked.add((kind, name, parameter))
        return (kind, name, parameter) in self.secure


@lru_cache(maxsize=16_384)
def _masked(
    kind: str, name: str, version: uuid.UUID, secure: frozenset[Question]
) -> tuple[Entry, set[Question]]:
    answers = _Answers(secure)
    return entry_of(kind, name, secrets.mask(document_of(version), answers)), answers.asked


def _texts(value: Any, steps: Steps, activity: str, activities: dict[Steps, str]) -> Iterator[Text]:
    if isinstance(value, str):
        yield Text(steps, activity, flat(value))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _texts(item, (*steps, index), activity, activities)
    elif isinstance(value, dict):
        is_activity, activity = steps in activities, activities.get(steps, activity)
        is_declared = len(steps) == 2 and str(steps[1]).casefold() in ("parameters", "variables")
        for key, item in value.items():
            word = key.casefold()
            if is_declared:
                yield Text((*steps, key), activity, key)
            if is_activity and word == "name":
                yield Text((*steps, key), activity, flat(activity), is_activity_name=True)
            elif (word, value.get("type")) == ("value", "Expression") or word == "referencename":
                yield from _texts(item, steps, activity, activities)  # the field is its wrapper
            elif not (is_activity and word == "dependson") and not _is_syntax(word, item):
                yield from _texts(item, (*steps, key), activity, activities)


def _is_syntax(key: str, value: Any) -> bool:
    return key == "type" and isinstance(value, str) and value.endswith(("Expression", "Reference"))
