"""What alerts ask about windows: which are late, and which have left a gap."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

from django.db.models import Min, OuterRef, Q, QuerySet

from triggers.kinds import LateWindow
from triggers.models import Trigger
from triggers.tumbling.models import PENDING, UNFINISHED, State, Window
from triggers.tumbling.stored import rule_of, taken


def late(triggers: QuerySet[Trigger], cutoff: datetime) -> Iterator[LateWindow]:
    """Windows that are due and not running. A rerun's are due when asked for."""
    # A trigger leaves a due window without a row only while others of its own are under way.
    under_way = Window.objects.filter(trigger__in=triggers, state__in=UNFINISHED)
    waiting = Q(attempt=1) | Q(since__lte=cutoff), Q(state__in=PENDING)
    oldest = dict(under_way.values_list("trigger").annotate(n=Min("number", filter=Q(*waiting))))
    for trigger in Trigger.objects.filter(pk__in=oldest):
        number = taken(trigger) if oldest[trigger.pk] is None else oldest[trigger.pk]
        series = rule_of(trigger).series
        if number < series.due_by(cutoff):
            reason = partial(_reason, trigger, number)
            yield LateWindow(trigger, number, *series.bounds(number), reason)


def _reason(trigger: Trigger, number: int) -> str:
    reason = trigger.windows.filter(number=number).values_list("reason", flat=True).first()
    return reason or "It waits for earlier windows."


def gaps(factory_id: int, key: OuterRef, since: OuterRef) -> QuerySet[Window]:
    """A later window's success does not fill the gap that a failed one has left."""
    return Window.objects.filter(
        Q(state=State.FAILED, trigger_run__ended_at__gte=since)
        | Q(state__in=UNFINISHED, attempt__gt=1),
        state__in=[State.FAILED, *UNFINISHED],  # said again for the index
        trigger__factory=factory_id,
        trigger__key=key,
    )
