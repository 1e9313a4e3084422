"""A draft without the settings that a form does not show, as masking and checking all is slow."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy, deepcopy
from typing import Any

from factory.authoring import activities
from factory.authoring.drafts import Drafts
from factory.catalog import unmasking
from factory.catalog.problems import refuse_errors
from factory.definitions import documents, kinds, secrets
from factory.definitions.base import Json, Problem
from factory.definitions.documents import Steps
from factory.models import Draft
from factory.views.authoring.forms.places import write
from factory.views.authoring.forms.subjects import Subject

_STUB = ("name", "type", "state", "dependson")


class Excerpt:
    def __init__(
        self, drafts: Drafts, kind: str, document: Json, steps: Steps, *, is_whole: bool
    ) -> None:
        """`document` has its secrets. With `is_whole`, a pipeline's form keeps every activity."""
        has_others = kind == kinds.PIPELINE and bool(steps or not is_whole)
        self._others = _others(document, steps) if has_others else []
        self._real = _with_stubs(document, (), {place.steps for place in self._others})
        self._secrecy = (drafts.factory.siblings(), drafts.siblings())
        shown = secrets.mask(self._real, self._secrecy)
        self.subject = Subject(kind, shown, drafts.siblings(), steps)

    def problems(self, drafts: Drafts, draft: Draft) -> list[Problem]:
        """Only those of the subject are right. Its checks ask no more of others than a stub has."""
        cut = copy(draft)
        # A chain's demands on a pipeline look at all of it, and concern no activity.
        if self.subject.activity_steps and draft.text is None:
            cut.document = self._real
        return drafts.problems(cut)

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


def _others(document: Json, steps: Steps) -> list[activities.Place]:
    """The activities that hold no others, and are neither the one at `steps` nor inside it."""
    places = (place for place in activities.everywhere(document) if not place.bodies)
    return [place for place in places if not steps or place.steps[: len(steps)] != steps]


def _with_stubs(value: Any, steps: Steps, others: set[Steps]) -> Any:
    if steps in others:
        return {key: each for key, each in value.items() if key.casefold() in _STUB}
    if isinstance(value, dict):
        return {key: _with_stubs(each, (*steps, key), others) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_stubs(each, (*steps, at), others) for at, each in enumerate(value)]
    return value
