"""Sets on the pages that all kinds share."""

from datetime import datetime
from typing import Any

from django.db.models import Count, Min
from django.http import HttpRequest

from factory.models import Factory
from triggers import kinds
from triggers.models import Trigger, TriggerRun, TriggerRunStatus
from triggers.sets.kind import GatheringKind, set_of, waits
from triggers.sets.rules import setback
from triggers.views.history.rows import rows_of
from triggers.views.kind_pages import Findings, KindPages
from triggers.views.overview.delays import MOST_SHOWN

_WAITING = TriggerRun.objects.filter(ended_at=None, status=TriggerRunStatus.WAITING_ON_DEPENDENCY)


class SetPages(KindPages):
    type: str

    def section(self, request: HttpRequest, trigger: Trigger) -> dict[str, Any]:
        waiting = _WAITING.filter(trigger=trigger)
        return {"sets": rows_of(waiting.order_by("id")[:MOST_SHOWN]), "set_count": waiting.count()}

    def about_run(self, run: TriggerRun) -> dict[str, Any]:
        kind, found = kinds.kind_of(self.type), set_of(run)
        if not (found and found.touched_at and isinstance(kind, GatheringKind)):
            return {}
        rule, stored = kind.rule(found.trigger), found.members.order_by("id").defer("body")
        members = [each for each in stored if not rule or rule.counts(each.name, each.status)]
        missing = rule.missing([each.name for each in members]) if rule else []
        why = {each.name: setback(each.name, each.status) for each in stored if each.status}
        is_over = not waits(run)
        return {
            "set": {
                "waits": not is_over,
                "members": [(each, is_over and each.came_at > run.created_at) for each in members],
                "missing": [(name, why.get(name)) for name in missing],
            }
        }

    def findings(self, factory: Factory, now: datetime, since: datetime) -> list[Findings]:
        waiting = _WAITING.filter(trigger__in=factory.triggers.filter(type=self.type))
        groups = waiting.values_list("trigger").annotate(Count("pk"), oldest=Min("pk"))
        counts = {pk: count for _, count, pk in groups.order_by("oldest")[:MOST_SHOWN]}
        rows = rows_of(TriggerRun.objects.filter(pk__in=counts).order_by("pk")) if counts else []
        return [Findings("waiting", "sets/overview.html", [(x, counts[x.run.pk]) for x in rows])]
