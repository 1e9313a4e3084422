"""A pipeline's activities by its recent runs."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from django.core.cache import cache
from django.db.models import Exists, OuterRef
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from factory.definitions.pipelines import Activity
from factory.models import Definition, key_of
from factory.templatetags.ui import icon
from factory.ui.formats import look_of, stamp
from runs.models import ActivityRun, ActivityStatus, PipelineRun
from runs.models.pipeline_runs import pipeline_of
from runs.views.tallies import Tally, tallies_by_run

MAX_RUNS = 20
MAX_ROWS = 150
# A run with more attempts is counted only once it has ended, and one such for each request.
QUICK_TO_COUNT = 1_000
KEPT_SECONDS = 86_400


@dataclass(frozen=True)
class Column:
    run: PipelineRun
    url: str
    time: str
    tallies: dict[str, Tally]
    is_counted: bool  # if not, it has nothing from inside containers


@dataclass(frozen=True)
class Row:
    name: str
    type: str  # none, for an activity that only earlier versions had
    depth: int
    cells: SafeString


@dataclass(frozen=True)
class Grid:
    columns: list[Column]
    rows: list[Row]
    left_out: int


def grid_of(definition: Definition, runs: list[PipelineRun]) -> Grid:
    """`runs` are oldest first. It takes three queries at most."""
    runs = runs[-MAX_RUNS:]
    counted, outer = _tallies(runs)
    start = reverse("runs", args=[definition.factory.name])
    columns = [
        Column(
            run,
            f"{start}{run.run_id}/",
            stamp(run.created_at),
            {key_of(each.name): each for each in (counted | outer)[run.run_id]},
            run.run_id in counted,
        )
        for run in runs
    ]
    named = {
        key_of(activity.name): (activity.name, activity.type, depth)
        for activity, depth in _nested(pipeline_of(definition.version_id).activities)
    }
    for column in reversed(columns):
        for key, tally in column.tallies.items():
            named.setdefault(key, (tally.name, "", 0))
    rows = [
        Row(name, type, depth, SafeString("".join(_cells(columns, key, depth))))
        for key, (name, type, depth) in list(named.items())[:MAX_ROWS]
    ]
    return Grid(columns, rows, len(named) - len(rows))


def _nested(activities: list[Activity], depth: int = 0) -> Iterator[tuple[Activity, int]]:
    for activity in activities:
        yield activity, depth
        for body in activity.bodies.values():
            yield from _nested(body, depth + 1)


Tallies = dict[uuid.UUID, list[Tally]]


def _tallies(runs: list[PipelineRun]) -> tuple[Tallies, Tallies]:
    """Those of whole runs, and those of the outermost activities of the other runs."""
    keys = {run.run_id: f"tallies:{run.run_id}" for run in runs}
    kept = cache.get_many(keys.values())
    counted = {run_id: kept[key] for run_id, key in keys.items() if key in kept}
    rest = [run for run in runs if run.run_id not in counted]
    beyond = ActivityRun.objects.filter(run=OuterRef("run_id"))[QUICK_TO_COUNT:]
    long = PipelineRun.objects.filter(Exists(beyond), pk__in=[run.pk for run in rest])
    long_ids: set[Any] = set(long.values_list("run_id", flat=True))
    newest = [run.run_id for run in rest if run.finished and run.run_id in long_ids][-1:]
    postponed = long_ids - set(newest)
    now = [run for run in rest if run.run_id not in postponed]
    whole = tallies_by_run(ActivityRun.objects.filter(run__in=[run.run_id for run in now]))
    counted |= {run.run_id: whole[run.run_id] for run in now}
    cache.set_many({keys[x.run_id]: whole[x.run_id] for x in now if x.finished}, KEPT_SECONDS)
    outer = tallies_by_run(ActivityRun.objects.filter(run__in=postponed, container_id=None))
    return counted, {run_id: outer[run_id] for run_id in postponed}


def _cells(columns: list[Column], key: str, depth: int) -> Iterator[str]:
    """A grid has thousands, which a template's loop draws too slowly."""
    for column in columns:
        if tally := column.tallies.get(key):
            yield _cell(column, tally, is_stop=column is columns[-1])
        elif depth and not column.is_counted:
            title = "Not counted yet, as the run is a long one"
            yield format_html('<td><span class="cell idle" title="{}">…</span></td>', title)
        else:
            yield "<td></td>"


def _cell(column: Column, tally: Tally, *, is_stop: bool) -> str:
    look, note = look_of(tally.status), tally.note
    title = ", ".join(filter(None, [f"{tally.name}: {look.word}", note, column.time]))
    # Tab stops at the last run and at failures. The rest are reached through their runs.
    is_stop = is_stop or tally.status == ActivityStatus.FAILED
    return format_html(
        '<td><a class="cell {}" href="{}activity/?{}" title="{}" tabindex="{}" data-pane>'
        "{}{}</a></td>",
        look.tone,
        column.url,
        urlencode({"name": tally.name}),
        title,
        0 if is_stop else -1,
        icon(look.icon),
        tally.share,
    )
