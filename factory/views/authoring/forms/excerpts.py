"""A draft without the activities that a form does not show, as masking them all is slow."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from factory.authoring import activities
from factory.authoring.drafts import Drafts
from factory.catalog import unmasking
from factory.catalog.problems import refuse_errors
from factory.definitions import documents, kinds, secrets
from factory.definitions.base import Json
from factory.definitions.documents import Steps
from factory.views.authoring.forms.places import write
from factory.views.authoring.forms.subjects import Subject


class Excerpt:
    def __init__(
        self, drafts: Drafts, kind: str, document: Json, steps: Steps, *, is_whole: bool
    ) -> None:
        """`document` has its secrets. With `is_whole`, a pipeline's form keeps every activity."""
        has_others = kind == kinds.PIPELINE and bool(steps or not is_whole)
        others = _others(document, activities.root(document), steps)
        self._others = list(others) if has_others else []
        self._real = _with_stubs(document, (), {place.steps: place.name for place in self._others})
        self._secrecy = (drafts.factory.siblings(), drafts.siblings())
        shown = secrets.mask(self._real, self._secrecy)
        self.subject = Subject(kind, shown, drafts.siblings(), steps)

    def unmasked(self) -> Json:
        """The whole document, as the subject now has it."""
        document, lost = unmasking.typed(self.subject.document, self._real, self._secrecy)
        refuse_errors("The change", lost)
        for place in self._others:
            write(document, place.steps, place.activity)
        return dict(document)


@contextmanager
def editing(
    drafts: Drafts, kind: str, name: str, activity: str, *, is_whole: bool = False
) -> Iterator[Subject]:
    """As `Drafts.editing`, for the subject of a form."""
    with drafts.editing(kind, name, secrets=True) as edit:
        steps = activities.find(edit.document, activity) if activity else ()
        excerpt = Excerpt(drafts, kind, edit.document, steps, is_whole=is_whole)
        before = deepcopy(excerpt.subject.document)
        yield excerpt.subject
        if not documents.same(before, excerpt.subject.document):
            edit.document = excerpt.unmasked()


def _others(document: Json, body: activities.Body, steps: Steps) -> Iterator[activities.Place]:
    for place in body.places(document):
        if place.steps != steps[: len(place.steps)]:
            yield place
        elif place.steps != steps:
            for inner in place.bodies:
                yield from _others(document, inner, steps)


def _with_stubs(value: Any, steps: Steps, names: dict[Steps, str]) -> Any:
    if steps in names:
        return {"name": names[steps]}
    if isinstance(value, dict):
        return {key: _with_stubs(each, (*steps, key), names) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_stubs(each, (*steps, at), names) for at, each in enumerate(value)]
    return value
