"""Schedules on the pages that all kinds share."""

from datetime import datetime, timedelta
from typing import Any

from django.http import HttpRequest
from django.utils import timezone

from factory.models import Factory
from triggers.models import Trigger
from triggers.schedule.models import Backfill
from triggers.schedule.occurrences import missed
from triggers.schedule.recurrence.plans import rule_of
from triggers.views.kind_pages import Findings, KindPages
from triggers.views.overview.delays import MOST_SHOWN

MOST_FINISHED = 5
REMINDED_FOR = timedelta(days=7)  # of missed occurrences, whose rows keep their button


class SchedulePages(KindPages):
    template = "schedule/trigger.html"

    def section(self, request: HttpRequest, trigger: Trigger) -> dict[str, Any]:
        newest = trigger.backfills.order_by("-id")
        recent = missed.of(trigger).filter(created_at__gte=timezone.now() - REMINDED_FOR)
        since = max(trigger.started_at or timezone.now(), timezone.now() - REMINDED_FOR)
        skipped = list(rule_of(trigger.plan).skipped(since, timezone.now()))
        return {
            "backfills": [
                *newest.filter(ended_at=None),
                *newest.exclude(ended_at=None)[:MOST_FINISHED],
            ],
            "skipped": skipped[-MOST_FINISHED:] if trigger.started else [],
            "calendar": (trigger.settings or {}).get("calendar", "").strip(),
            "owed": missed.outstanding(recent).get(trigger.pk),
        }

    def findings(self, factory: Factory, now: datetime, since: datetime) -> list[Findings]:
        unfinished = Backfill.objects.filter(trigger__factory=factory, ended_at=None)
        backfills = list(unfinished.select_related("trigger").order_by("id")[:MOST_SHOWN])
        owed = missed.outstanding(factory.trigger_runs.filter(created_at__gte=since))
        return [
            Findings("running", "schedule/overview.html#backfills", backfills),
            Findings("late", "schedule/overview.html#missed", list(owed.values())[:MOST_SHOWN]),
        ]
