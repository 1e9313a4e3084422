"""Finds the triggers that an event is for, without locking any."""

import heapq
import uuid
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from triggers.events import topics
from triggers.events.matcher import Matcher
from triggers.events.messages import Message
from triggers.events.models import Event, Outcome, Verdict

MOST_MISSES = 5


class Listener(NamedTuple):
    trigger_id: int
    name: str
    version_id: uuid.UUID
    matcher: Matcher


class Route(NamedTuple):
    event: Event
    message: Message
    matched: list[Listener]
    misses: list[Verdict]  # the narrowest


class Router:
    """The triggers of one topic."""

    def __init__(self, factory_id: int, topic: str) -> None:
        rows = topics.triggers_of(factory_id, topic).values_list("id", "name", "version")
        self._all = [Listener(*row, topics.matcher_of(row[2])) for row in sorted(rows)]
        self._by_type: dict[str, list[Listener]] = defaultdict(list)
        for listener in self._all:
            for type_ in listener.matcher.types:
                self._by_type[type_].append(listener)

    def route(self, event: Event) -> Route:
        message = Message(event.payload)
        matched, missed = [], []
        for listener in self._candidates(event, message):
            passed = listener.matcher.passed(message)
            if passed == listener.matcher.conditions:
                matched.append(listener)
            else:
                missed.append((-passed, listener.trigger_id, listener))
        misses = [
            Verdict(each.name, Outcome.FILTERED, each.matcher.why_not(message))
            for _, _, each in heapq.nsmallest(MOST_MISSES, missed)
        ]
        return Route(event, message, matched, misses)

    def _candidates(self, event: Event, message: Message) -> Iterable[Listener]:
        if event.only_for:
            return (each for each in self._all if each.trigger_id == event.only_for)
        return self._by_type.get(message.folded_type) or self._all[:MOST_MISSES]
