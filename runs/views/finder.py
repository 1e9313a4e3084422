"""One search over a factory's definitions, what they say, and its runs."""

import re
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path, reverse

from factory.access.roles import Role, has_role
from factory.authoring.drafts import Drafts
from factory.catalog import finding
from factory.catalog.finding import Entry, Text
from factory.definitions import kinds
from factory.fields import storable
from factory.models import Factory, key_of
from factory.ui.pages import page
from factory.views.definitions import address_of
from runs.models import PipelineRun
from runs.views import search

MOST, MOST_TEXTS, MOST_RUNS = 10, 30, 5
BEFORE, AFTER = 40, 90  # characters around a match
ICONS = {
    "pipeline": "pipeline",
    "dataflow": "flow",
    "dataset": "table",
    "linkedService": "link",
    "trigger": "trigger",
}


class Hit(NamedTuple):
    url: str
    icon: str
    parts: tuple[str, str, str]  # the match, with what is before and after it
    place: str
    is_draft: bool


@page(Role.VIEWER)
def find(request: HttpRequest, factory: Factory) -> HttpResponse:
    typed = finding.flat(storable(request.GET.get("q", "")[:500]))
    context: dict[str, Any] = {"typed": typed}
    if typed:
        context |= Finder(request, factory, typed).results()
    return render(request, "runs/finder.html", context)


class Finder:
    def __init__(self, request: HttpRequest, factory: Factory, typed: str) -> None:
        self.factory, self.typed, self.wanted = factory, typed, key_of(typed)
        self.may_edit = has_role(request.user, Role.EDITOR, factory)
        entries = {(each.kind, key_of(each.name)): each for each in finding.entries(factory)}
        self.published = set(entries)
        # The editor opens a user's draft, so that is where a field must be found.
        drafts = Drafts(factory, request.user)
        self.drafted = {
            (each.kind, each.key): finding.entry_of(each.kind, each.name, drafts.shown(each))
            for each in (drafts.all() if self.may_edit else ())
            if each.kind in ICONS and each.kind != kinds.TRIGGER
        }
        self.entries = list((entries | self.drafted).values())

    def results(self) -> dict[str, Any]:
        named = [each for each in self.entries if self.wanted in key_of(finding.flat(each.name))]
        named.sort(key=lambda each: (not key_of(each.name).startswith(self.wanted), len(each.name)))
        activities: list[tuple[Entry, Text | None]] = []
        texts: list[tuple[Entry, Text | None]] = []
        for entry in self.entries:
            for text in entry.matching(self.wanted):
                (activities if text.is_activity_name else texts).append((entry, text))
        groups: list[tuple[str, list[tuple[Entry, Text | None]], int]] = [
            ("Definitions", [(each, None) for each in named], MOST),
            ("Activities", activities, MOST),
            ("In definitions", texts, MOST_TEXTS),
        ]
        return {
            "groups": [
                (label, [self._hit(*each) for each in found[:most]], len(found))
                for label, found, most in groups
                if found
            ],
            "runs": self._runs([key_of(x.name) for x in named if x.kind == kinds.PIPELINE]),
        }

    def _hit(self, entry: Entry, text: Text | None) -> Hit:
        key, place = (entry.kind, key_of(entry.name)), kinds.label(entry.kind).capitalize()
        is_inside = text and self.may_edit and entry.kind != kinds.TRIGGER
        if is_inside or key not in self.published:
            url = reverse("edit", args=[self.factory.name, entry.kind, entry.name])
        else:
            url = address_of(self.factory, entry.kind, entry.name)
        if text is None:
            return Hit(url, ICONS[entry.kind], self._around(entry.name), place, key in self.drafted)
        if is_inside:
            url += "?" + urlencode({"activity": text.activity} if text.activity else {})
            url += "&" * bool(text.activity) + urlencode({"field": text.path})
        field = next(step for step in reversed(text.steps) if isinstance(step, str))
        trail = [entry.name, *(() if text.is_activity_name else (text.activity, field))]
        icon = "box" if text.is_activity_name else "code"
        place = f"{place} {' / '.join(filter(None, trail))}"
        return Hit(url, icon, self._around(text.shown), place, key in self.drafted)

    def _around(self, text: str) -> tuple[str, str, str]:
        found = re.search(re.escape(self.typed), text, re.IGNORECASE)
        start, end = found.span() if found else (0, 0)
        before = "…" * (start > BEFORE) + text[max(start - BEFORE, 0) : start]
        return before, text[start:end], text[end : end + AFTER] + "…" * (len(text) > end + AFTER)

    def _runs(self, pipelines: list[str]) -> list[PipelineRun]:
        """Only by what an index serves. The list of runs also searches their parameters."""
        runs = self.factory.runs.filter(is_debug=False).order_by("-created_at")
        runs = runs.only("run_id", "factory", "pipeline_name", "status", "created_at")
        found = [
            run for key in pipelines[:MOST] for run in runs.filter(pipeline_key=key)[:MOST_RUNS]
        ]
        found.sort(key=lambda run: run.created_at, reverse=True)
        by_id = runs.filter(search.with_id_starting(self.typed)).order_by("run_id")
        return [*by_id[:MOST_RUNS], *found][:MOST_RUNS]


urlpatterns = [path("search/", find, name="search")]
