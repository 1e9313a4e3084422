"""What a kind of trigger adds to the pages that all kinds share."""

import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from django.http import HttpRequest, HttpResponse
from django.utils.module_loading import import_string

from factory.models import Factory
from triggers.kinds import Kind
from triggers.models import Trigger, TriggerRun

Place = Literal["broken", "running", "late", "waiting"]


@dataclass(frozen=True)
class Findings:
    """Lines on the overview. The template gets `items`."""

    place: Place
    template: str
    items: Sequence[Any]
    run_ids: Collection[uuid.UUID | None] = ()  # failed runs that need no line of their own


class KindPages:
    """Override what you need."""

    template = "triggers/trigger.html"  # of a trigger's page. Others extend this one.

    def section(self, request: HttpRequest, trigger: Trigger) -> dict[str, Any]:
        """More context for `template`."""
        return {}

    def trigger_run(
        self, request: HttpRequest, trigger: Trigger, run: TriggerRun
    ) -> HttpResponse | None:
        """A pane to show in place of the usual one."""
        return None

    def about_run(self, run: TriggerRun) -> dict[str, Any]:
        """More context for the usual pane."""
        return {}

    def findings(self, factory: Factory, now: datetime, since: datetime) -> list[Findings]:
        return []


def pages_of(kind: Kind[Any]) -> KindPages:
    pages: KindPages = import_string(kind.pages)()
    return pages
