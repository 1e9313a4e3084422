"""Keeps triggers in step with their definitions."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from django.utils import timezone
from pydantic import ValidationError

from factory.catalog.registry import Change, KindHandler
from factory.db import notify
from factory.definitions.base import Json, Problem, problems_from, warning
from factory.definitions.siblings import Siblings
from factory.errors import Refused
from factory.models import Definition, Factory, key_of
from triggers import kinds, lifecycle, settings
from triggers.checks import link_problems
from triggers.models import Link, Trigger, TriggerRunStatus

IN_AZURE = "in Azure"  # the path of that warning


class TriggerHandler(KindHandler):
    def check(self, name: str, document: Json, siblings: Siblings) -> Iterable[Problem]:
        try:
            kind, typed = kinds.read(document)
        except ValidationError as error:
            return _with_misspelt(problems_from(error), document)
        problems = [*kind.check(name, typed, siblings), *link_problems(typed, siblings)]
        with suppress(ValidationError):  # the check of headrace.json says so
            if stated := settings.stated_for(name, siblings):
                typed = kinds.read(document, stated)[1]
            if instead := kind.in_azure(typed):
                problems.append(warning(IN_AZURE, instead))
        return _with_misspelt(problems, document)

    def lock(self, factory: Factory) -> None:
        list(factory.triggers.order_by("id").select_for_update().values_list("id"))

    def saved(self, definition: Definition, change: Change) -> None:
        kind, typed = kinds.read(definition.document)
        type_name, now = typed.type if kind is kinds.UNKNOWN else kind.type, timezone.now()
        trigger = _locked(definition)
        if trigger and trigger.started and not (change.in_place and trigger.type == type_name):
            raise _started(trigger, "update")
        if trigger and trigger.type != type_name:
            _remove(trigger, now)
            trigger = None
        previous = kind.typed(trigger) if trigger else None
        trigger = trigger or Trigger(definition=definition, factory=definition.factory)
        trigger.name, trigger.key, trigger.type = definition.name, definition.key, type_name
        trigger.version_id = definition.version_id
        if previous is None:
            trigger.save()
        else:
            trigger.links.all().delete()
        Link.objects.bulk_create(
            Link(
                trigger=trigger,
                pipeline_name=link.pipeline_name,
                pipeline_key=key_of(link.pipeline_name),
                parameters=link.parameters or None,
            )
            for link in typed.links
        )
        kind.saved(trigger, previous, now)
        trigger.save()
        if trigger.settings and not change.pruning:
            settings.verify(definition.factory, [trigger])
        if trigger.started:
            lifecycle.require_pipelines(trigger)
            notify.send()

    def deleting(self, definition: Definition, change: Change) -> None:
        if trigger := _locked(definition):
            if trigger.started:
                raise _started(trigger, "delete")
            _remove(trigger, timezone.now())


def _with_misspelt(problems: list[Problem], document: Json) -> list[Problem]:
    """Some kinds have already warned of every key that they do not know."""
    told = {each.path for each in problems}
    found = (slip.problem("properties") for slip in kinds.slips_of(document))
    return [*problems, *(each for each in found if each.path not in told)]


def _locked(definition: Definition) -> Trigger | None:
    return Trigger.objects.filter(definition=definition).select_for_update().first()


def _started(trigger: Trigger, verb: str) -> Refused:
    return Refused(
        f"Cannot {verb} enabled Trigger; the trigger needs to be disabled first. "
        f"Stop '{trigger.name}', then try again.",
        code="TriggerEnabledCannotUpdate",
        target=trigger.name,
    )


def _remove(trigger: Trigger, now: datetime) -> None:
    kinds.kind_of(trigger.type).deleting(trigger, now)
    trigger.runs.filter(ended_at=None).update(
        status=TriggerRunStatus.CANCELLED, ended_at=now, reason="The trigger was deleted."
    )
    trigger.delete()
