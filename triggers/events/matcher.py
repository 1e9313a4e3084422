"""Whether an event passes a trigger's filter and, if not, why."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from factory.definitions.base import Json, describe
from triggers.events import text
from triggers.events.definition import AdvancedFilter, BlobFilter, CustomFilter
from triggers.events.messages import BlobEventType, Message

_CREATED = BlobEventType.CREATED.casefold()


class Condition(NamedTuple):
    holds: Callable[[Message], bool]
    why_not: Callable[[Message], str]


class Matcher:
    """A filter, ready for many events. Reasons are worded only when they are asked for."""

    def __init__(self, wanted: BlobFilter | CustomFilter) -> None:
        self.types = frozenset(each.strip().casefold() for each in wanted.events)
        self._of_storage = isinstance(wanted, BlobFilter)
        listed = text.either(wanted.events)
        self._conditions = [
            Condition(
                lambda event: event.folded_type in self.types,
                lambda event: f"The event type is {event.type}, not {listed}.",
            ),
            *(_of_blob(wanted) if isinstance(wanted, BlobFilter) else _of_custom(wanted)),
        ]
        self.conditions = len(self._conditions)

    def matches(self, event: Message) -> bool:
        return self.passed(event) == self.conditions

    def passed(self, event: Message) -> int:
        """How many conditions hold before one fails, which tells a near miss from a far one."""
        count = 0
        for holds, _ in self._conditions:
            if not holds(event):
                break
            count += 1
        return count

    def why_not(self, event: Message) -> str:
        """Empty if the event matches."""
        failing = self._conditions[self.passed(event) :]
        return failing[0].why_not(event) if failing else ""

    def body(self, event: Message) -> Json:
        """What `triggerBody()` gives."""
        file = event.blob.body if self._of_storage and event.blob else {}
        return file | {"event": event.payload}


def _of_blob(wanted: BlobFilter) -> Iterator[Condition]:
    start, end = wanted.prefix.casefold(), wanted.blob_path_ends_with.casefold()
    yield Condition(
        lambda event: event.blob is not None,
        lambda event: (
            "The subject names no file. It must be like "
            "/blobServices/default/containers/CONTAINER/blobs/PATH."
        ),
    )
    yield Condition(
        lambda event: event.folded_path.startswith(start),
        lambda event: _lacks("path", "begin", wanted.prefix),
    )
    yield Condition(
        lambda event: event.folded_path.endswith(end),
        lambda event: _lacks("path", "end", wanted.blob_path_ends_with),
    )
    if wanted.ignore_empty_blobs:
        yield Condition(
            lambda event: event.folded_type != _CREATED or not event.blob or event.blob.size != 0,
            lambda event: "The file is empty, and the trigger ignores empty files.",
        )


def _of_custom(wanted: CustomFilter) -> Iterator[Condition]:
    start, end = wanted.subject_begins_with.casefold(), wanted.subject_ends_with.casefold()
    yield Condition(
        lambda event: event.folded_subject.startswith(start),
        lambda event: _lacks("subject", "begin", wanted.subject_begins_with),
    )
    yield Condition(
        lambda event: event.folded_subject.endswith(end),
        lambda event: _lacks("subject", "end", wanted.subject_ends_with),
    )
    yield from map(_of_advanced, wanted.advanced_filters)


def _of_advanced(wanted: AdvancedFilter) -> Condition:
    operator, operands, key = wanted.operator, wanted.operands, wanted.key.strip()

    def why_not(event: Message) -> str:
        field = event.value(key)
        found = "is missing" if field is None else f"is {describe(field)}"
        if not (field is None or isinstance(field, list) or operator.reads(field)):
            found += f", a type that {operator.name} does not compare"
        return f"The filter '{text.of_advanced(wanted)}' does not hold: {key} {found}."

    return Condition(lambda event: operator.holds(event.value(key), operands), why_not)


def _lacks(what: str, verb: str, affix: str) -> str:
    hint = " A * is a plain character here, not a wildcard." if "*" in affix else ""
    return f"The {what} does not {verb} with '{affix}'.{hint}"
