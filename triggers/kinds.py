"""The types of trigger. Each is a `Kind` that its app registers in `AppConfig.ready`."""

import builtins
import json
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import Any, Generic, TypeVar

from django.db.models import Max, OuterRef, QuerySet

from factory.definitions.base import Json, Model, Problem, member, warning
from factory.definitions.shapes.places import place_of_model
from factory.definitions.shapes.spelling import Slip, slips_at
from factory.definitions.siblings import Siblings
from factory.errors import Refused
from factory.models import document_of
from triggers import fire
from triggers.definition import SETTINGS, Firing, Settings, TriggerProperties
from triggers.models import Trigger, TriggerRun, TriggerRunStatus

Typed = TypeVar("Typed", bound=TriggerProperties)


@dataclass(frozen=True)
class LateWindow:
    trigger: Trigger
    number: int
    start: datetime
    end: datetime
    reason: Callable[[], str]


@dataclass(frozen=True)
class Coming:
    """A trigger's firings in a period. Times are whole seconds since 1970."""

    times: tuple[range, ...] = ()  # in order
    zone: tzinfo = UTC
    closed: list[tuple[int, int, str]] = field(default_factory=list)  # days: from, to and why


class Kind(Generic[Typed]):
    """Override what you need.

    Methods that change a trigger run in a transaction that has locked it, and may raise Refused.
    Their caller saves the trigger afterwards.
    """

    type: str
    label: str
    model: builtins.type[Typed]
    options: tuple[str, ...] = ()  # which of "overlap" and "missed" apply
    settings: builtins.type[Settings] = Settings  # its own options
    timed = False  # whether `upcoming` knows its firings
    needs_pipeline = True
    # Whether a trigger run has one pipeline, and lasts until that has succeeded or is given up.
    follows_pipeline = False
    one_pipeline = False  # its JSON has `pipeline`, and not `pipelines`
    awaits = "an event"  # unless it is timed

    icon = "trigger"
    occurrence_label = ""  # what one is called in a list of its trigger runs
    # Dotted paths, so that the loop need not import pages. Without a form, it is edited as JSON.
    form = ""  # a KindForm
    pages = "triggers.views.kind_pages.KindPages"

    def typed(self, trigger: Trigger) -> Typed:
        typed: Typed = _typed(self, trigger.version_id, json.dumps(trigger.settings))
        return typed

    # About a definition, which need not be stored

    def check(self, name: str, typed: Typed, siblings: Siblings) -> Iterable[Problem]:
        """What the model itself cannot see. Paths start with `properties`."""
        return ()

    def check_settings(self, typed: Typed, siblings: Siblings) -> Iterable[Problem]:
        """Whether they suit the definition. Paths start with the option's name."""
        return ()

    def in_azure(self, typed: Typed) -> str:
        """What Azure would do instead, which never sees its settings."""
        return ""

    def follows(self, typed: Typed) -> Iterable[tuple[str, str]]:
        """The kind and name of each pipeline or trigger that it waits for."""
        return ()

    def describe(self, typed: Typed) -> str:
        """The rule as a sentence, without a full stop."""
        return self.label

    def upcoming(self, typed: Typed, after: datetime, siblings: Siblings) -> Iterator[Firing]:
        """The firings later than `after`, in order and perhaps without end."""
        return iter(())

    def sample(self, name: str, typed: Typed, now: datetime) -> Json:
        """What `trigger()` would give at the next firing."""
        due = next(self.upcoming(typed, now, Siblings()), Firing(now))
        return TriggerRun(
            trigger_name=name,
            scheduled_time=due.window_end or due.time,
            window_start=due.window_start,
            window_end=due.window_end,
        ).trigger_values(due.time)

    # About a stored trigger

    def saved(self, trigger: Trigger, previous: Typed | None, now: datetime) -> None:
        """It is new, or has changed from `previous`. It may be started.

        In the middle of a load, its settings may not suit its definition.
        """

    def verify(self, trigger: Trigger) -> None:
        """Refuse settings that its past rules out."""

    def coming(self, trigger: Trigger, first: datetime, last: datetime) -> Coming:
        """From `first` to `last`, both included. Only its `version` and `plan` may decide."""
        return Coming()

    def time_off(self, trigger: Trigger, first: datetime, last: datetime) -> timedelta:
        """How much of that time was not meant to have its usual firings."""
        return timedelta(0)

    def outlook(self, trigger: Trigger, now: datetime) -> str:
        """What starting it now would mean, such as "48 windows are due." Changes nothing."""
        return ""

    def without_past(self, trigger: Trigger, now: datetime) -> Json | None:
        """For a simulation: its document, changed so that starting it catches up with nothing."""
        return None

    def starting(self, trigger: Trigger, now: datetime) -> None:
        """Set `next_at`, if the kind uses it."""

    def stopping(self, trigger: Trigger, now: datetime) -> None:
        """Its `next_at` is cleared afterwards."""

    def deleting(self, trigger: Trigger, now: datetime) -> None:
        """Its unfinished trigger runs are cancelled afterwards."""

    def if_stopped(self, trigger: Trigger) -> list[str]:
        """What would become of its work in hand, as sentences. Changes nothing."""
        return []

    def if_edited(self, trigger: Trigger) -> str:
        """Likewise."""
        return ""

    def if_deleted(self, trigger: Trigger) -> list[str]:
        """Likewise."""
        return []

    def explain(self, runs: list[TriggerRun]) -> None:
        """Bring `reason` and `dependency_status` of runs about to be shown up to date. No lock."""

    def still_missed(self, runs: list[TriggerRun]) -> Collection[TriggerRun]:
        """Those of its Missed trigger runs that can be run, and have not succeeded since."""
        return ()

    def unmended(self, trigger: Trigger) -> str:
        """What has failed and still holds others up, in a few words."""
        return ""

    def has_finished(self, trigger: Trigger) -> bool:
        """Whether it has done all that it ever will, though it may still be started."""
        return False

    def late(self, triggers: QuerySet[Trigger], cutoff: datetime) -> Iterable[LateWindow]:
        """For each of these started triggers, the oldest window due by `cutoff` that waits."""
        return ()

    def gaps(self, factory_id: int, key: OuterRef, since: OuterRef) -> QuerySet[Any] | None:
        """A trigger's failures `since` that a later success does not make up for, if any can be."""
        return None

    def rerun(self, trigger: Trigger, run: TriggerRun, now: datetime) -> TriggerRun:
        """Make and return the next attempt of a finished trigger run."""
        attempts = trigger.runs.filter(occurrence=run.occurrence)
        again = trigger.new_run(
            run.occurrence,
            now,
            attempt=attempts.aggregate(last=Max("attempt"))["last"] + 1,
            scheduled_time=run.scheduled_time,
            body=run.body,
            properties=run.properties,
        )
        fire.fire([again], now, overlap=False)
        return again

    def fire_early(self, trigger: Trigger, run: TriggerRun, now: datetime) -> TriggerRun:
        """Stop waiting for what an unfinished trigger run lacks."""
        raise Refused("Only a trigger run that waits for the rest of a set can be fired by hand.")

    def cancel(self, trigger: Trigger, run: TriggerRun, now: datetime, reason: str) -> None:
        """Cancel an unfinished trigger run, and save it."""
        run.finish(TriggerRunStatus.CANCELLED, now, reason)
        run.save()


class UnknownKind(Kind[TriggerProperties]):
    """Loads, so that a factory can be imported whole, but never starts."""

    label = "Unsupported trigger"
    model = TriggerProperties
    needs_pipeline = False

    def check(self, name: str, typed: TriggerProperties, siblings: Siblings) -> Iterable[Problem]:
        yield warning("properties.type", self._unsupported(typed.type))

    def describe(self, typed: TriggerProperties) -> str:
        return f"{typed.type}, which Headrace cannot run"

    def starting(self, trigger: Trigger, now: datetime) -> None:
        raise Refused(self._unsupported(trigger.type), target=trigger.name)

    def _unsupported(self, type_name: str) -> str:
        known = ", ".join(sorted(kind.type for kind in registered()))
        return f"Headrace cannot start a trigger of type '{type_name}'. It runs {known}."


UNKNOWN = UnknownKind()
_kinds: dict[str, Kind[Any]] = {}


def register(kind: Kind[Any]) -> None:
    _kinds[kind.type.casefold()] = kind


def registered() -> list[Kind[Any]]:
    return list(_kinds.values())


def following_pipelines() -> list[str]:
    return [kind.type for kind in registered() if kind.follows_pipeline]


def kind_of(type_name: object) -> Kind[Any]:
    return _kinds.get(str(type_name).casefold(), UNKNOWN)


def read(document: Json, settings: Json | None = None) -> tuple[Kind[Any], Any]:
    """A trigger document's kind and typed properties. Raises pydantic's ValidationError."""
    properties = member(document, "properties")
    kind = kind_of(member(properties, "type"))
    return kind, _validated(kind, properties, settings)


def _validated(kind: Kind[Any], properties: Any, settings: Json | None) -> Any:
    given = properties | {SETTINGS: settings or {}} if isinstance(properties, dict) else properties
    return kind.model.model_validate(given)


def explain(runs: Iterable[TriggerRun]) -> list[TriggerRun]:
    """Ready a page of trigger runs for showing."""
    page = list(runs)
    for type_name in {run.trigger_type for run in page}:
        kind_of(type_name).explain([run for run in page if run.trigger_type == type_name])
    return page


@lru_cache(maxsize=4096)
def _typed(kind: Kind[Any], version_id: uuid.UUID, settings: str) -> Any:
    return _validated(kind, document_of(version_id)["properties"], json.loads(settings))


def slips_of(document: Json) -> list[Slip]:
    properties = member(document, "properties")
    model: type[Model] = kind_of(member(properties, "type")).model
    return slips_at(place_of_model(model), properties)
