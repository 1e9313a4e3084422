"""A RerunTumblingWindowTrigger asks its parent for a few windows at a time."""

from datetime import datetime

from django.db.models import F, QuerySet

from factory.errors import Refused
from factory.models import key_of
from triggers.models import Trigger, TriggerState
from triggers.tumbling.definition import TUMBLING, Rerun
from triggers.tumbling.models import UNFINISHED, Replay
from triggers.tumbling.scheduler.transitions import reopen
from triggers.tumbling.series import common
from triggers.tumbling.stored import rule_of, taken


def under_way() -> QuerySet[Replay]:
    started = Replay.objects.filter(trigger__state=TriggerState.STARTED)
    return started.filter(next_number__lt=F("stop_number"))


def parent_of(trigger: Trigger, rule: Rerun) -> Trigger:
    tumbling = Trigger.objects.filter(factory=trigger.factory_id, type=TUMBLING)
    if parent := tumbling.filter(key=key_of(rule.parent_trigger)).first():
        return parent
    raise Refused(
        f"Trigger '{trigger.name}' reruns '{rule.parent_trigger}', but the factory has no "
        "tumbling window trigger of that name.",
        target=trigger.name,
    )


def requested(parent: Trigger, rule: Rerun) -> range:
    """The windows to rerun. One that the parent has not come to yet needs no rerun."""
    series = rule_of(parent).series
    numbers = series.overlapping(rule.requested_start_time, rule.requested_end_time)
    return common(numbers, range(taken(parent)))


def feed(parent: Trigger, now: datetime) -> bool:
    """Reopen as many windows as each replay has room for. Returns whether there is more room."""
    more = False
    for replay in under_way().filter(parent=parent):
        busy = parent.windows.filter(state__in=UNFINISHED, replay_id=replay.pk).count()
        room = max(replay.concurrency - busy, 0)
        stop = min(replay.next_number + room, replay.stop_number)
        windows = parent.windows.filter(number__gte=replay.next_number, number__lt=stop)
        more |= reopen(windows, now, replay.pk) < room
        Replay.objects.filter(pk=replay.pk).update(next_number=stop)
    return more
