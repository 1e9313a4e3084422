"""Turns stored events into trigger runs, and notes in the log why when it does not."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from django.db.models import Max

from factory.db.bulk import update_rows
from factory.definitions.base import Json
from factory.errors import Refused
from triggers import fire
from triggers.events import members, rechecks
from triggers.events.messages import Message
from triggers.events.models import Event, Outcome, Source, Subscription, Verdict
from triggers.events.pairs import Pairs
from triggers.events.receipts import SAME_CHANGE, SAME_ID, Keys, Receipts, keys_of
from triggers.events.router import Listener, Route
from triggers.kinds import kind_of
from triggers.models import Trigger, TriggerRun, TriggerRunStatus
from triggers.sets.gathering import Gathering
from triggers.sets.kind import waits
from triggers.sets.rules import some_of

LATE = "Its set had already ended, and a key fires once. A rerun of the set includes it."
_OUTCOMES: dict[str, Outcome] = {
    TriggerRunStatus.FAILED: Outcome.FAILED,
    TriggerRunStatus.SKIPPED: Outcome.SKIPPED,
}


def deliver(routes: Sequence[Route], now: datetime) -> None:
    """In the caller's transaction. Events that another cluster has decided are left alone."""
    # Clusters take turns rather than skip each other's rows, so events fire in their order.
    events = Event.objects.filter(id__in=[route.event.pk for route in routes]).order_by("id")
    pending = set(
        events.filter(outcome=Outcome.PENDING).select_for_update().values_list("id", flat=True)
    )
    routes = [route for route in routes if route.event.pk in pending]
    ids = {listener.trigger_id for route in routes for listener in route.matched}
    triggers = Trigger.objects.order_by("id").select_for_update().in_bulk(ids)
    # If a trigger was edited before the lock was ours, its events are routed again.
    versions = {(each.pk, each.version_id) for each in triggers.values()}
    if all((m.trigger_id, m.version_id) in versions for route in routes for m in route.matched):
        Delivery(routes, triggers, now).save()


class Delivery:
    """A batch of events and their locked triggers, stored in a fixed number of queries."""

    def __init__(
        self, routes: Sequence[Route], triggers: dict[int, Trigger], now: datetime
    ) -> None:
        self.routes, self.triggers, self.now = routes, triggers, now
        self._keys = {
            (event.pk, each.trigger_id): keys_of(
                each.trigger_id, event.topic, message, event.source
            )
            for event, message, matched, _ in routes
            for each in matched
        }
        self._receipts = Receipts(self._keys.values())
        self._pairs = Pairs(routes, now)
        starts = Subscription.objects.filter(trigger__in=triggers)
        self._starts = dict(starts.values_list("trigger", "after_event"))
        self._attempts = self._earlier_attempts()
        self._runs: list[TriggerRun] = []

    def save(self) -> None:
        answers = [[self._offer(route, each) for each in route.matched] for route in self.routes]
        fire.fire(self._runs, self.now)
        self._receipts.save()
        self._pairs.save()
        rechecks.add(
            (route, each)
            for route, given in zip(self.routes, answers, strict=True)
            for each in given
            # A recheck cancels a run so that the file's next event can fire, which a set's cannot.
            if isinstance(each, TriggerRun) and not each.is_of_set
        )
        for route, given in zip(self.routes, answers, strict=True):
            verdicts = [*map(_verdict, given), *route.misses]
            nobody = Verdict("", Outcome.IGNORED, f"No trigger listens to '{route.event.topic}'.")
            route.event.decide(verdicts or [nobody])
        update_rows([route.event for route in self.routes], ["outcome", "verdicts"])

    def _offer(self, route: Route, listener: Listener) -> TriggerRun | Verdict:
        event, trigger = route.event, self.triggers[listener.trigger_id]
        keys = self._keys[event.pk, trigger.pk]
        if earlier := self._earlier(route, trigger, keys):
            return Verdict(trigger.name, Outcome.REPEAT, *earlier)
        if not trigger.started:
            return Verdict(trigger.name, Outcome.STOPPED, "The trigger was stopped.")
        if trigger.pk in (event.not_for or ()):
            return Verdict(trigger.name, Outcome.STOPPED, "The trigger was stopped at the time.")
        if event.pk <= self._starts.get(trigger.pk, 0):
            return Verdict(trigger.name, Outcome.STOPPED, "The trigger's latest start came later.")
        body, typed = listener.matcher.body(route.message), kind_of(trigger.type).typed(trigger)
        if not (gather := typed.settings.gather):
            return self._fire(route, trigger, keys, body)
        try:
            key, name = members.place_of(gather, trigger.name, body, event.received_at)
        except Refused as refusal:
            run = self._fire(route, trigger, keys, body)
            run.finish(TriggerRunStatus.FAILED, self.now, refusal.message)
            return run
        if (expected := gather.rule.spelling(name)) is None:
            why = f"It is none of the members that are expected: {some_of(gather.expect)}."
            return Verdict(trigger.name, Outcome.FILTERED, why)

        gathering = Gathering(trigger, gather.rule, self.now)
        run, late = gathering.add(key, expected, body, event.received_at)
        self._runs += gathering.ended
        self._note(route, keys, run)
        if late:
            return Verdict(trigger.name, Outcome.LATE, LATE, run.trigger_run_id)
        if waits(run):
            return Verdict(trigger.name, Outcome.GATHERED, "It joined a set.", run.trigger_run_id)
        return run

    def _fire(self, route: Route, trigger: Trigger, keys: Keys, body: Json) -> TriggerRun:
        self._attempts[_occurrence(keys)] += 1
        run = trigger.new_run(
            _occurrence(keys),
            self.now,
            attempt=self._attempts[_occurrence(keys)],
            body=body,
            properties=_properties(route.message),
        )
        self._runs.append(run)
        self._note(route, keys, run)
        return run

    def _note(self, route: Route, keys: Keys, run: TriggerRun) -> None:
        self._receipts.add(keys.own, run.trigger_id, run.trigger_run_id)
        self._pairs.add(route, run)

    def _earlier(self, route: Route, trigger: Trigger, keys: Keys) -> tuple[str, str] | None:
        """Why the event is a repeat, and the trigger run that took it first."""
        earlier = self._receipts.earlier(keys)
        if not (earlier and earlier[0] == SAME_ID) and (
            other := self._pairs.take(route, trigger.pk)
        ):
            earlier = earlier or (SAME_CHANGE[Source(other.source)], other.trigger_run_id)
        if earlier:
            # A pair is made only once, and the sender may post this id again.
            self._receipts.add(keys.own[:1], trigger.pk, earlier[1])
        return earlier

    def _earlier_attempts(self) -> Counter[str]:
        replays = {route.event.pk for route in self.routes if route.event.source == Source.REPLAY}
        earlier = TriggerRun.objects.filter(
            trigger__in=self.triggers,
            occurrence__in=[
                _occurrence(keys) for (pk, _), keys in self._keys.items() if pk in replays
            ],
        )
        return Counter(dict(earlier.values_list("occurrence").annotate(Max("attempt"))))


def _properties(message: Message) -> dict[str, str]:
    file = {"FileName": message.blob.path} if message.blob else {}
    return {"EventId": message.id, "EventType": message.type, "Subject": message.subject} | file


def _occurrence(keys: Keys) -> str:
    return keys.own[0].hex


def _verdict(answer: TriggerRun | Verdict) -> Verdict:
    if isinstance(answer, Verdict):
        return answer
    outcome = _OUTCOMES.get(answer.status, Outcome.FIRED)
    reason = answer.reason if answer.finished else ""
    return Verdict(answer.trigger_name, outcome, reason, answer.trigger_run_id)
