from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any

from django.conf import settings
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from factory.access.roles import Role
from factory.models import Factory, key_of
from factory.ui.pages import page
from runs.health import live_clusters
from triggers import kinds
from triggers.models import TriggerState
from triggers.views.week import load
from triggers.views.week.axis import Axis
from triggers.views.week.rows import Row, rows_of

SPANS = {"day": 1, "week": 7, "month": 31}
FURTHEST = timedelta(days=3660)
UNKNOWN_SECONDS = 60  # what a pipeline without a recent success is taken to need
ROWS, MOST_LISTED = 40, 5
LOAD_HEIGHT = 56


@page(Role.VIEWER)
def show(request: HttpRequest, factory: Factory) -> HttpResponse:
    span = request.GET.get("span", "")
    span = span if span in SPANS else "week"
    now, today = timezone.now(), timezone.localdate()
    day = today
    with suppress(ValueError):
        day = min(max(date.fromisoformat(request.GET.get("from", "")), today), today + FURTHEST)
    axis = Axis(day, SPANS[span], timezone.get_current_timezone())
    last = axis.moment(axis.days) - timedelta.resolution
    rows = rows_of(factory, axis.moment(0), last, now)
    rows.sort(key=lambda row: (not row.overlaps, row.times[0][0], row.name))

    wanted = key_of(request.GET.get("q", "").strip())
    found = [row for row in rows if _matches(row, wanted)] if wanted else rows
    shown = Paginator(found, ROWS).get_page(request.GET.get("page"))
    changes = {
        zone: list(axis.clock_changes(zone))
        for zone in {axis.zone, *(row.coming.zone for row in rows)}
    }
    overlapping = [row for row in rows if row.overlaps]
    started = factory.triggers.filter(state=TriggerState.STARTED)
    context = {
        "span": span,
        "spans": SPANS,
        "axis": axis,
        "last_day": day + timedelta(axis.days - 1),
        "earlier": day > today and max(day - timedelta(axis.days), today),
        "later": day + timedelta(axis.days),
        "past": axis.x(now.timestamp()),
        "firings": sum(row.count for row in rows),
        "triggers": len(rows),
        "untimed": started.exclude(
            type__in=[k.type for k in kinds.registered() if k.timed]
        ).count(),
        "page": shown,
        "lines": [_line(row, axis, changes[row.coming.zone]) for row in shown],
        "overlapping": [
            (row, timedelta(seconds=row.gap or 0)) for row in overlapping[:MOST_LISTED]
        ],
        "more_overlapping": max(len(overlapping) - MOST_LISTED, 0),
        "clock_changes": sorted(_clock_changes(changes, axis))[: 2 * MOST_LISTED],
        **_load(rows, axis, now),
    }
    return render(request, "triggers/week.html", context)


def _matches(row: Row, text: str) -> bool:
    return text in key_of(row.name) or any(text in key_of(name) for name, _ in row.pipelines)


def _moment(second: int) -> datetime:
    return datetime.fromtimestamp(second, UTC)


def _line(row: Row, axis: Axis, changes: list[tuple[int, str]]) -> dict[str, Any]:
    closed = row.coming.closed
    return {
        "row": row,
        "next": _moment(row.times[0][0]),
        "runs": axis.boxes(axis.runs(row.times, row.usual or 0), 7, 14),
        "dense": not row.overlaps and axis.are_too_close(row.times),
        "closed": axis.boxes(((start, end) for start, end, _ in closed), 0, 28),
        "holidays": [
            (axis.x(start), axis.x(end) - axis.x(start), why)
            for start, end, why in closed
            if why != "weekend"
        ],
        "changes": [axis.x(at) for at, _ in changes],
    }


def _clock_changes(
    changes: dict[tzinfo, list[tuple[int, str]]], axis: Axis
) -> Iterator[tuple[datetime, str, str, float]]:
    zones: dict[tuple[int, str], set[str]] = {}
    for zone, some in changes.items():
        for change in some:
            zones.setdefault(change, set()).add(str(zone))
    for (at, what), names in zones.items():
        yield _moment(at), what, ", ".join(sorted(names)), axis.x(at)


def _load(rows: list[Row], axis: Axis, now: datetime) -> dict[str, Any]:
    clusters = live_clusters().values_list("workers", flat=True)
    workers = sum(clusters) or settings.Q_CLUSTER["workers"]
    runs = tuple(
        (row.coming.times, UNKNOWN_SECONDS if usual is None else round(usual))
        for row in sorted(rows, key=lambda row: row.pk)
        for _, usual in row.pipelines
    )
    past = max(int(now.timestamp()) - axis.start, 0) // 60
    minutes = [0.0] * past + load.by_minute(runs, axis.start, -(-axis.seconds // 60))[past:]
    crowded = [
        (max(minutes[each.start : each.stop]), each) for each in load.crowded(minutes, workers)
    ]
    worst = sorted(crowded, key=lambda each: -each[0])[:MOST_LISTED]
    highest = max(max(minutes), workers) * 1.1
    spans = ((axis.start + 60 * each.start, axis.start + 60 * each.stop) for _, each in crowded)
    return {
        "workers": workers,
        "unknown": len({name for row in rows for name, usual in row.pipelines if usual is None}),
        "load": axis.area(minutes, highest, LOAD_HEIGHT),
        "capacity": LOAD_HEIGHT * (1 - workers / highest),
        "crowded_path": axis.boxes(spans, 0, LOAD_HEIGHT),
        "crowded": [
            (_moment(axis.start + 60 * each.start), len(each), peak)
            for peak, each in sorted(worst, key=lambda pair: pair[1].start)
        ],
        "more_crowded": len(crowded) - len(worst),
    }
