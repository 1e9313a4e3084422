"""A stored tumbling window trigger. Its `plan` has its zone and `Pins`, if it has a zone."""

import uuid
from dataclasses import asdict
from datetime import datetime
from functools import lru_cache

from factory.definitions.base import member
from factory.errors import Refused
from factory.models import document_of
from triggers.models import Trigger, TriggerRun
from triggers.tumbling.definition import TUMBLING, Tumbling
from triggers.tumbling.series import Pins


def rule_of(trigger: Trigger) -> Tumbling:
    if trigger.type != TUMBLING:
        raise Refused(f"'{trigger.name}' is a {trigger.type}, which has no windows of its own.")
    if not (plan := trigger.plan):
        return _rule(trigger.version_id)
    pins = Pins(plan.get("through", -1), tuple(map(tuple, plan.get("offsets", ()))))
    return _in_zone(trigger.version_id, plan["zone"], pins)


def move_cursor(trigger: Trigger, number: int) -> None:
    """The windows before that one have been taken up, and keep their bounds from now on."""
    series = rule_of(trigger).series
    trigger.cursor = series.boundary(number)
    if series.zone:
        trigger.plan = trigger.plan | asdict(series.pinned(number))


def taken(trigger: Trigger) -> int:
    """How many windows it has taken up, which is also the number of the next."""
    return rule_of(trigger).series.number_at(trigger.cursor) if trigger.cursor else 0


def number_of(trigger: Trigger, run: TriggerRun) -> int:
    assert run.window_start
    return rule_of(trigger).series.number_at(run.window_start)


def next_due(trigger: Trigger, now: datetime) -> datetime | None:
    """When the next window falls due, of those that are not due yet."""
    series = rule_of(trigger).series
    number = max(series.due_by(now), taken(trigger))
    return series.due_at(number) if number < series.total else None


@lru_cache(maxsize=16_384)
def _rule(version_id: uuid.UUID) -> Tumbling:
    return Tumbling.model_validate(member(document_of(version_id), "properties", "typeProperties"))


@lru_cache(maxsize=4096)
def _in_zone(version_id: uuid.UUID, zone: str, pins: Pins) -> Tumbling:
    return _rule(version_id).in_zone(zone, pins)
