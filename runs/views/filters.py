"""The filters of the list of pipeline runs."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.http import QueryDict
from django.utils import timezone

from factory.models import Factory, key_of
from factory.ui.formats import look_of
from factory.ui.moments import ReadingsField, SinceField, UntilField
from runs.models import PipelineRun, RunStatus
from runs.views import search

Runs = QuerySet[PipelineRun]

# Such a run bears the name of its parent's pipeline, which a trigger may have too.
BY_A_PARENT = "PipelineActivity"
PERIODS = {
    "1h": ("Last hour", timedelta(hours=1)),
    "24h": ("Last 24 hours", timedelta(days=1)),
    "7d": ("Last 7 days", timedelta(days=7)),
    "30d": ("Last 30 days", timedelta(days=30)),
}
_PERIOD_CHOICES = [("", "Any time"), *((key, label) for key, (label, _) in PERIODS.items())]
TIMES: dict[str, Callable[[Any], Q]] = {
    "period": lambda period: Q(created_at__gte=timezone.now() - PERIODS[period][1]),
    "since": lambda moment: Q(created_at__gte=moment),
    "until": lambda moment: Q(created_at__lte=moment),
}
CONDITIONS: dict[str, Callable[[Any], Q]] = {
    "q": search.matching,
    "pipeline": lambda name: Q(pipeline_key=key_of(name)),
    "trigger": lambda name: Q(origin_name=name) & ~Q(origin_type=BY_A_PARENT),
    "status": lambda status: Q(status=status),
    "window": lambda moments: Q(
        *(Q(window_start__lte=each, window_end__gt=each) for each in moments), _connector=Q.OR
    ),
    "latest": lambda _: Q(is_latest=True),
    "top": lambda _: Q(parent=None),
    "parent": lambda run_id: Q(parent=run_id),
    "group": lambda run_id: Q(run_id=run_id) | Q(group_id=run_id),
    "ended": lambda period: Q(ended_at__gte=timezone.now() - PERIODS[period][1]),
}


class RunFilters(forms.Form):
    q = forms.CharField(
        label="Search",
        required=False,
        max_length=500,
        widget=forms.SearchInput({"placeholder": "Run ID, pipeline or parameter value"}),
    )
    # Not choices, since history names pipelines and triggers that are gone.
    pipeline = forms.CharField(required=False, widget=forms.Select)
    trigger = forms.CharField(label="Triggered by", required=False, widget=forms.Select)
    status = forms.ChoiceField(
        required=False,
        choices=[("", "Any status"), *((each, look_of(each).word) for each in RunStatus.values)],
    )
    period = forms.ChoiceField(required=False, choices=_PERIOD_CHOICES)
    since = SinceField(label="From", required=False)
    until = UntilField(label="To", required=False)
    window = ReadingsField(label="Window that holds", required=False)
    latest = forms.BooleanField(label="Hide runs that were rerun", required=False)
    top = forms.BooleanField(label="Hide child runs", required=False)
    debug = forms.BooleanField(label="Only debug runs", required=False)
    parent = forms.UUIDField(label="Children of", required=False, widget=forms.HiddenInput)
    group = forms.UUIDField(label="Reruns of", required=False, widget=forms.HiddenInput)
    ended = forms.ChoiceField(
        label="Ended within", required=False, choices=_PERIOD_CHOICES, widget=forms.HiddenInput
    )
    view = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, factory: Factory, data: QueryDict) -> None:
        super().__init__(data)
        self.factory = factory
        for name, field in self.fields.items():
            field.widget.attrs["aria-label"] = self[name].label
        self._offer("pipeline", "All pipelines")
        self._offer("trigger", "Any trigger", "Manual")

    def _offer(self, kind: str, anything: str, *others: str) -> None:
        defined = self.factory.definitions.filter(kind=kind).order_by("key")
        names = [*others, *defined.values_list("name", flat=True), self.data.get(kind)]
        choices = {"": anything} | {name: name for name in names if name}
        self.fields[kind].widget.choices = list(choices.items())

    @property
    def active(self) -> bool:
        return bool(set(self.changed_data) - {"view"})

    @property
    def out_of_sight(self) -> list[forms.BoundField]:
        """The filters in use that the bar of filters does not show."""
        names = ["since", "until", "window", "latest", "top", "debug", "parent", "group", "ended"]
        return [self[name] for name in names if name in self.changed_data]

    def narrow(self) -> tuple[Runs, Q]:
        """The runs that one index finds in order of time, and what else they must satisfy."""
        runs: Runs = self.factory.runs.all()
        if not self.is_valid():
            return runs.none(), Q()
        given: dict[str, Any] = {key: value for key, value in self.cleaned_data.items() if value}
        runs = runs.filter(*(make(given[key]) for key, make in TIMES.items() if key in given))
        conditions = {key: make(given[key]) for key, make in CONDITIONS.items() if key in given}
        if "debug" in given:
            runs = runs.filter(is_debug=True)
        if "group" in conditions:  # these are few, and no index has them in order
            return runs.filter(_found_first(conditions.pop("group"))), Q(*conditions.values())
        # The likeliest to leave few runs goes first. Most runs succeed.
        indexed = ["parent", "status", "pipeline", "trigger"]
        if given.get("status") == RunStatus.SUCCEEDED:
            indexed.sort(key=lambda key: key == "status")
        if best := next((key for key in indexed if key in conditions), None):
            runs = runs.filter(conditions.pop(best))
        # The children of a debug run are debug runs too.
        usual = Q() if given.keys() & {"debug", "parent"} else Q(is_debug=False)
        # Where rows are sifted anyway, the index alone still says how far a stretch reaches.
        return (runs, Q(*conditions.values()) & usual) if conditions else (runs.filter(usual), Q())

    def named(self) -> Runs:
        """The runs whose ID was searched for. An index finds them at once, however old they are."""
        runs, wanted = self.narrow()
        ids = _found_first(search.with_id_starting(self.cleaned_data.get("q", "")))
        return runs.filter(ids).filter(wanted)


def _found_first(condition: Q) -> Q:
    return Q(pk__in=list(PipelineRun.objects.filter(condition).values_list("pk", flat=True)))
