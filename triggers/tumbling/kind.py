"""How the two types of trigger take part in what all triggers share."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from datetime import UTC, datetime, timedelta

from django.db.models import OuterRef, QuerySet

from factory.definitions.base import Json, Problem, member
from factory.definitions.siblings import Siblings
from factory.definitions.times import iso
from factory.errors import Refused
from factory.expressions.zones import find_zone
from factory.models import key_of
from factory.text import counted
from triggers import lifecycle
from triggers.definition import Firing
from triggers.kinds import Coming, Kind, LateWindow
from triggers.models import Trigger, TriggerRun
from triggers.progressions import progressions
from triggers.tumbling import cancel, checks, delays, rerun_trigger, reruns, text, windows
from triggers.tumbling.definition import (
    RERUN,
    TUMBLING,
    RerunProperties,
    TumblingProperties,
    TumblingSettings,
)
from triggers.tumbling.dependencies import needs
from triggers.tumbling.dependencies.holds import upstreams_of
from triggers.tumbling.models import PENDING, UNFINISHED, Dependant, Replay, State
from triggers.tumbling.scheduler.wakeups import dependants_of, wake
from triggers.tumbling.series import Series
from triggers.tumbling.stored import next_due, number_of, rule_of, taken


class TumblingKind(Kind[TumblingProperties]):
    type = TUMBLING
    label = "Tumbling window"
    model = TumblingProperties
    settings = TumblingSettings
    timed = follows_pipeline = one_pipeline = True
    icon, occurrence_label = "grid", "Window"
    form = "triggers.tumbling.forms.TumblingForm"
    pages = "triggers.tumbling.views.pages.TumblingPages"

    def check(self, name: str, typed: TumblingProperties, siblings: Siblings) -> Iterable[Problem]:
        return checks.check_tumbling(name, typed, siblings)

    def check_settings(self, typed: TumblingProperties, siblings: Siblings) -> Iterable[Problem]:
        return checks.check_zone(typed)

    def in_azure(self, typed: TumblingProperties) -> str:
        instead = "its windows would keep their UTC time of day when clocks change"
        return instead if typed.settings.time_zone else ""

    def follows(self, typed: TumblingProperties) -> Iterable[tuple[str, str]]:
        return [("trigger", name) for name in typed.type_properties.upstream_names]

    def describe(self, typed: TumblingProperties) -> str:
        return text.sentence(typed.type_properties, typed.settings.time_zone)

    def coming(self, trigger: Trigger, first: datetime, last: datetime) -> Coming:
        series = rule_of(trigger).series
        numbers = range(series.due_by(first - timedelta.resolution), series.due_by(last))
        if series.zone or series.months or not numbers:
            times = progressions([[int(series.due_at(each).timestamp()) for each in numbers]])
            return Coming(times, series.zone or UTC)
        start, step = int(series.due_at(numbers[0]).timestamp()), int(series.size.total_seconds())
        return Coming((range(start, start + len(numbers) * step, step),))

    def upcoming(
        self, typed: TumblingProperties, after: datetime, siblings: Siblings
    ) -> Iterator[Firing]:
        series = typed.type_properties.series
        for number in range(series.due_by(after), series.total):
            yield Firing(series.due_at(number), *series.bounds(number))

    def sample(self, name: str, typed: TumblingProperties, now: datetime) -> Json:
        """A trigger that has come to its end time still has windows to run, or to rerun."""
        series = typed.type_properties.series
        start, end = series.bounds(max(min(series.due_by(now), series.total - 1), 0))
        run = TriggerRun(trigger_name=name, scheduled_time=end, window_start=start, window_end=end)
        return run.trigger_values(max(end, now))

    def saved(self, trigger: Trigger, previous: TumblingProperties | None, now: datetime) -> None:
        if trigger.started_at is None:
            trigger.plan = {"zone": zone} if (zone := self._zone(trigger)) else None
        rule = rule_of(trigger)
        if previous:
            old, ever_started = previous.type_properties, trigger.started_at is not None
            checks.refuse_moving_windows(trigger.name, old, rule, ever_started=ever_started)
            if not ever_started and (old.start_time, old.series.zone) != (
                rule.start_time,
                rule.series.zone,
            ):
                trigger.windows.all().delete()  # cancelled ahead of the first start
            _withdraw_from(trigger, rule.series.total, now)
        if trigger.started:
            trigger.next_at = next_due(trigger, now)
        Dependant.objects.filter(trigger=trigger).delete()
        keys = {key_of(name) for name in rule.upstream_names}
        Dependant.objects.bulk_create(Dependant(trigger=trigger, upstream_key=key) for key in keys)
        wake(dependants_of([trigger]) | ({trigger.pk} if previous else set()), redefined=True)

    def verify(self, trigger: Trigger) -> None:
        if (fixed := (trigger.plan or {}).get("zone", "")) != self._zone(trigger):
            raise Refused(
                f"Tumbling window trigger '{trigger.name}' has been started, so its timeZone "
                f"cannot change from {fixed or 'none'}. {checks.NEW_SERIES}",
                target=trigger.name,
            )

    def _zone(self, trigger: Trigger) -> str:
        stated = (trigger.settings or {}).get("timeZone")
        return find_zone(stated).key if stated else ""

    def without_past(self, trigger: Trigger, now: datetime) -> Json | None:
        series, document = rule_of(trigger).series, deepcopy(trigger.definition.document)
        number = min(series.due_by(now), series.total - 1)
        while number > 0 and not _may_start_at(series, number):
            number -= 1
        settings = member(document, "properties", "typeProperties")
        key = next(each for each in settings if each.lower() == "starttime")
        settings[key] = iso(series.boundary(number))
        return document if number > 0 else None

    def outlook(self, trigger: Trigger, now: datetime) -> str:
        note = f"{text.due_sentence(windows.count_due(trigger, now))}."
        if count := windows.pending(trigger).filter(requested=False).count():
            note += f" It will also take up {counted(count, 'waiting window')}."
        return note

    def if_stopped(self, trigger: Trigger) -> list[str]:
        waiting = windows.pending(trigger)
        if not (count := waiting.count()):
            return []
        asked = waiting.filter(requested=True).count()
        among = f" That includes {counted(asked, 'rerun')} that someone asked for." if asked else ""
        return [f"Its {counted(count, 'waiting window')} will wait until it is started.{among}"]

    def starting(self, trigger: Trigger, now: datetime) -> None:
        for upstream in upstreams_of(rule_of(trigger), trigger.factory_id, trigger):
            if upstream.trigger is None:
                raise Refused(
                    f"Trigger '{trigger.name}' depends on '{upstream.name}', but the factory has "
                    "no tumbling window trigger of that name.",
                    target=trigger.name,
                )
        # Its windows were not waiting while it was stopped.
        trigger.windows.filter(state=State.BLOCKED, requested=False).update(since=now)
        trigger.next_at = next_due(trigger, now)
        wake([trigger.pk])

    def stopping(self, trigger: Trigger, now: datetime) -> None:
        trigger.windows.filter(state__in=UNFINISHED, requested=True).update(requested=False)

    def deleting(self, trigger: Trigger, now: datetime) -> None:
        wake(dependants_of([trigger]), redefined=True)

    def unmended(self, trigger: Trigger) -> str:
        count = trigger.windows.filter(state=State.FAILED).count()
        return counted(count, "window") if count else ""

    def has_finished(self, trigger: Trigger) -> bool:
        if taken(trigger) < rule_of(trigger).series.total:
            return False
        owed = trigger.windows.filter(state__in=[*UNFINISHED, State.FAILED])
        return not owed.exclude(windows.withdrawn(trigger)).exists()

    def late(self, triggers: QuerySet[Trigger], cutoff: datetime) -> Iterator[LateWindow]:
        return delays.late(triggers, cutoff)

    def gaps(self, factory_id: int, key: OuterRef, since: OuterRef) -> QuerySet[TriggerRun]:
        return delays.gaps(factory_id, key, since)

    def rerun(self, trigger: Trigger, run: TriggerRun, now: datetime) -> TriggerRun:
        return reruns.rerun_window(trigger, number_of(trigger, run), now)

    def cancel(self, trigger: Trigger, run: TriggerRun, now: datetime, reason: str) -> None:
        number = number_of(trigger, run)
        cancel.cancel_stored(trigger, range(number, number + 1), now, reason)
        run.refresh_from_db()

    def explain(self, runs: list[TriggerRun]) -> None:
        for run, held in needs.of_runs(runs).items():
            run.dependency_status = {"dependencies": [each.as_json() for each in held]}
            run.reason = needs.held_by(held) or run.reason


class RerunKind(Kind[RerunProperties]):
    type = RERUN
    label = "Tumbling window rerun"
    model = RerunProperties
    needs_pipeline = False
    pages = "triggers.tumbling.views.pages.RerunPages"

    def check(self, name: str, typed: RerunProperties, siblings: Siblings) -> Iterable[Problem]:
        return checks.check_rerun(typed.type_properties, siblings)

    def describe(self, typed: RerunProperties) -> str:
        return text.rerun_sentence(typed.type_properties)

    def saved(self, trigger: Trigger, previous: RerunProperties | None, now: datetime) -> None:
        rule = self.typed(trigger).type_properties
        if previous and previous.type_properties.request != rule.request:
            Replay.objects.filter(trigger=trigger).delete()
        if trigger.started:
            self.starting(trigger, now)

    def outlook(self, trigger: Trigger, now: datetime) -> str:
        rule = self.typed(trigger).type_properties
        if replay := Replay.objects.filter(trigger=trigger).first():
            left = replay.stop_number - replay.next_number
            return f"{counted(left, 'window')} left to rerun."
        try:
            parent = rerun_trigger.parent_of(trigger, rule)
        except Refused as refusal:
            return refusal.message
        count = len(rerun_trigger.requested(parent, rule))
        return f"{counted(count, 'window')} of '{parent.name}' will be rerun."

    def starting(self, trigger: Trigger, now: datetime) -> None:
        rule = self.typed(trigger).type_properties
        parent = rerun_trigger.parent_of(trigger, rule)
        lifecycle.lock(parent)
        numbers = rerun_trigger.requested(parent, rule)
        shared = {"parent": parent, "concurrency": rule.rerun_concurrency}
        span = {"next_number": numbers.start, "stop_number": numbers.start + len(numbers)}
        Replay.objects.update_or_create(shared, shared | span, trigger=trigger)
        wake([parent.pk])


def _may_start_at(series: Series, number: int) -> bool:
    """Not on a short month's last day, nor after a gap, where later windows would stay."""
    shown, first = series.boundary(number).astimezone(series.zone or UTC), series.wall(0)
    return shown.time() == first.time() and (not series.months or shown.day == first.day)


def _withdraw_from(trigger: Trigger, number: int, now: datetime) -> None:
    """Put back the windows past a new end time that have not run, in case it is moved again."""
    late = trigger.windows.filter(state__in=PENDING, number__gte=number, attempt=1, run_id=None)
    TriggerRun.objects.filter(trigger_run_id__in=late.values("trigger_run")).delete()
    late.update(state=State.WAITING, reason="", since=now, wake_at=None, trigger_run=None)
