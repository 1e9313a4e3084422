"""The options that one kind of trigger has for itself, such as a schedule's calendar."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.db import transaction
from django.utils import timezone
from pydantic import ValidationError

from factory.catalog.problems import refuse_errors, stored_siblings
from factory.db import notify
from factory.definitions.base import Json, Problem, member, problems_from
from factory.definitions.siblings import Siblings
from factory.models import Factory
from triggers import kinds, lifecycle
from triggers.definition import OPTIONS_KIND
from triggers.models import Trigger


def among(options: Any, kind: kinds.Kind[Any]) -> Json:
    """Those of a trigger's item in headrace.json that are its kind's own."""
    found = {name: member(options, name) for name in kind.settings.names()}
    return {name: value for name, value in found.items() if value is not None}


def stated_for(name: str, siblings: Siblings) -> Json:
    kind = kinds.kind_of(member(siblings.properties("trigger", name), "type"))
    return among(siblings.get(OPTIONS_KIND, name), kind)


def problems(name: str, document: Json, stated: Json, siblings: Siblings) -> list[Problem]:
    """Paths are those of headrace.json."""
    kind, path = kinds.kind_of(member(document, "properties", "type")), f"triggers.{name}"
    try:
        kind.settings.model_validate(stated)
    except ValidationError as error:
        return problems_from(error, path)
    with suppress(ValidationError):  # the definition's own check says so
        found = kind.check_settings(kinds.read(document, stated)[1], siblings)
        return [replace(each, path=f"{path}.{each.path}") for each in found]
    return []


@transaction.atomic
def change(trigger: Trigger, stated: Json) -> None:
    """`verify` it once its definition is as it will stay."""
    lifecycle.lock(trigger)
    if json.dumps(stated) != json.dumps(trigger.settings or {}):
        redefine(trigger, stated)
        lifecycle.record("changed", trigger, json.dumps(stated, ensure_ascii=False))


def redefine(trigger: Trigger, stated: Json | None) -> None:
    """Have a locked trigger follow its settings, and what they name, from now on."""
    kind = kinds.kind_of(trigger.type)
    previous, trigger.settings = kind.typed(trigger), stated or None
    kind.saved(trigger, previous, timezone.now())
    trigger.save()
    notify.send()


def verify(factory: Factory, triggers: Iterable[Trigger] | None = None) -> None:
    """Refuse settings that do not suit their trigger. By default, of all triggers."""
    siblings = stored_siblings(factory)
    for trigger in factory.triggers.all() if triggers is None else triggers:
        kinds.kind_of(trigger.type).verify(trigger)
        if trigger.settings:
            document = siblings.get("trigger", trigger.name) or {}
            found = problems(trigger.name, document, trigger.settings, siblings)
            refuse_errors(f"With its options, the trigger {trigger}", found, trigger.name)


def cautions(factory: Factory) -> Iterator[str]:
    for trigger in factory.triggers.order_by("key"):
        kind = kinds.kind_of(trigger.type)
        if instead := kind.in_azure(kind.typed(trigger)):
            yield f"trigger {trigger}: in Azure, {instead}"
