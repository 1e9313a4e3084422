"""What people do to calendars, from pages, commands and headrace.json."""

import json
import re
from collections.abc import Iterator
from typing import Any

from django.db import transaction
from pydantic import ValidationError

from factory.access import audit
from factory.catalog import changes
from factory.catalog.history import loads
from factory.catalog.problems import refuse_errors
from factory.definitions.base import Json, Problem, describe, member, problems_from
from factory.definitions.siblings import Siblings
from factory.errors import NotFound, Refused
from factory.fields import storable
from factory.models import Factory, key_of
from factory.text import counted, listed
from factory.ui.json_patch import put
from triggers import settings
from triggers.models import Trigger
from triggers.schedule.calendars.definition import KIND, Day, Spec
from triggers.schedule.models import Calendar

MOST_CALENDARS = 200
_NAME = re.compile(r"[^\W_]([\w .-]{0,61}\w)?")


def find(factory: Factory, name: str) -> Calendar:
    if calendar := _named(factory, name):
        return calendar
    raise NotFound(f"There is no calendar named '{name}'.")


def _named(factory: Factory, name: str) -> Calendar | None:
    return factory.calendars.filter(key=key_of(storable(name.strip()))).first()


def users(factory: Factory) -> dict[str, list[Trigger]]:
    """By the key of the calendar that they name."""
    found: dict[str, list[Trigger]] = {}
    for trigger in factory.triggers.exclude(settings=None).defer("plan").order_by("id"):
        if name := trigger.settings.get("calendar"):
            found.setdefault(key_of(name.strip()), []).append(trigger)
    return found


def problems(name: str, document: Any, path: str = "") -> Iterator[Problem]:
    if not _NAME.fullmatch(name.strip()):
        rule = "must be up to 63 letters, digits, spaces, '-', '_' and '.'"
        yield Problem(path or "name", f"{'its name ' * bool(path)}{rule}")
    try:
        Spec.model_validate(document)
    except ValidationError as error:
        yield from problems_from(error, path)


@transaction.atomic
def save(factory: Factory, name: str, document: Json) -> None:
    refuse_errors(f"The calendar {storable(name)}", problems(name, document))
    changes.lock(factory)
    with loads.watching(factory):
        settings.verify(factory, _store(factory, name, document))


@transaction.atomic
def add_days(factory: Factory, name: str, days: list[Day], *, are_open: bool) -> str:
    """Returns what to tell the user. A calendar that does not exist is made."""
    changes.lock(factory)
    calendar, key = _named(factory, name), "open" if are_open else "closed"
    document = dict(calendar.document) if calendar else {}
    spec = Spec.model_validate(document)
    had, opened = {each.date for each in getattr(spec, key)}, {each.date for each in spec.open}
    new = [str(each) for each in days if each.date not in had]
    put(document, key, sorted([*(member(document, key) or ()), *new]))
    save(factory, calendar.name if calendar else name, document)

    where = f"'{calendar}'" if calendar else f"the new calendar '{name}'"
    notes = [f"Added {counted(len(new), f'{key} day')} to {where}."]
    notes.append(f"The file has {len(days):,}, from {days[0].date} to {days[-1].date}.")
    if not are_open and (both := [str(each.date) for each in days if each.date in opened]):
        notes.append(f"Those that it lists as open stay open, such as {both[0]}.")
    return " ".join(notes)


@transaction.atomic
def delete(factory: Factory, name: str) -> None:
    changes.lock(factory)
    calendar = find(factory, name)
    if used_by := users(factory).get(calendar.key):
        names = listed(f"'{each}'" for each in used_by[:10])
        raise Refused(f"'{calendar}' cannot be deleted while triggers keep to it: {names}.")
    with loads.watching(factory):
        _remove(calendar)


def _remove(calendar: Calendar) -> None:
    audit.record("deleted", f"calendar {calendar}", factory=calendar.factory)
    calendar.delete()


def _store(factory: Factory, name: str, document: Json) -> list[Trigger]:
    """Returns the triggers that follow the change."""
    name, old = name.strip(), _named(factory, name)
    if old and (old.name, json.dumps(old.document)) == (name, json.dumps(document)):
        return []
    if not old and factory.calendars.count() >= MOST_CALENDARS:
        raise Refused(f"A factory may have at most {MOST_CALENDARS} calendars.")
    factory.calendars.update_or_create(
        key=key_of(name), defaults={"name": name, "document": document}
    )
    audit.record("changed" if old else "created", f"calendar {name}", factory=factory)
    ids = [each.pk for each in users(factory).get(key_of(name), ())]
    triggers = list(factory.triggers.filter(pk__in=ids).order_by("id").select_for_update())
    for trigger in triggers:
        settings.redefine(trigger, trigger.settings)
    return triggers


class CalendarsSection:
    """headrace.json's `"calendars": {name: {"country": ..., "closed": [...]}}`."""

    kind = KIND

    def check(self, value: Any, siblings: Siblings) -> Iterator[Problem]:
        if not isinstance(value, dict):
            yield Problem("calendars", f"must be an object, not {describe(value)}")
            return
        seen = set()
        for name, document in value.items():
            yield from problems(name, document, f"calendars.{name}")
            if key_of(name.strip()) in seen:
                yield Problem(f"calendars.{name}", "is there twice: letter case does not count")
            seen.add(key_of(name.strip()))

    def items(self, factory: Factory) -> Json:
        return dict(factory.calendars.order_by("key").values_list("name", "document"))

    def put(self, factory: Factory, name: str, value: Any) -> None:
        if value is not None:
            _store(factory, name, value)
        elif calendar := _named(factory, name):
            _remove(calendar)  # If a trigger still names it at the end, the load is refused.
