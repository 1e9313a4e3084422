"""Forms that choose times: a range of windows, a backfill, one occurrence."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Self

from django import forms
from django.http import HttpRequest

from factory.ui import fields
from factory.ui.formats import local
from triggers.schedule.backfills import MAX_CONCURRENCY


class MomentInput(forms.DateTimeInput):
    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        context = super().get_context(name, value, attrs)
        # The browser's picker has no place for an offset or a fraction of a second.
        length = len(context["widget"]["value"] or "")
        context["widget"]["type"] = "datetime-local" if length <= 19 else "text"
        context["widget"]["attrs"]["step"] = 1 if length == 19 else 60
        return context


class MomentField(fields.MomentField):
    """Can also hold a window's exact bound, or a time that the clock shows twice."""

    def __init__(self, label: str) -> None:
        super().__init__(label=label)
        self.widget = MomentInput()


def typed_as(moment: datetime) -> str:
    """What to put in a MomentField: with an offset only where the clock shows that time twice."""
    moment = local(moment)
    if moment.utcoffset() != moment.replace(fold=1 - moment.fold).utcoffset():
        return moment.isoformat()
    text = moment.replace(tzinfo=None).isoformat()
    return text if moment.second or moment.microsecond else text[:16]


class PreviewedForm(forms.Form):
    """Bound from the moment it opens, so that its pane can say what submitting would do."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        super().__init__(data)
        for field in self.fields.values():
            field.template_name = "monitoring/field.html"  # type: ignore[attr-defined]

    @classmethod
    def of(cls, request: HttpRequest, **defaults: Any) -> Self:
        if request.method == "POST":
            return cls(request.POST)
        spelled = {k: typed_as(v) if isinstance(v, datetime) else v for k, v in defaults.items()}
        return cls(spelled | request.GET.dict())


class WindowRangeForm(PreviewedForm):
    start = MomentField(label="From")
    end = MomentField(label="Up to")


class RerunWindowsForm(WindowRangeForm):
    failed_only = forms.BooleanField(label="Only the windows that failed", required=False)
    dependants = forms.BooleanField(label="Also the windows that depend on them", required=False)


class BackfillForm(PreviewedForm):
    start = MomentField(label="From")
    end = MomentField(label="To, inclusive")
    concurrency = forms.IntegerField(label="At a time", min_value=1, max_value=MAX_CONCURRENCY)
    only_missing = forms.BooleanField(label="Leave out those that have fired", required=False)


class OccurrenceForm(PreviewedForm):
    time = MomentField(label="Scheduled time")
