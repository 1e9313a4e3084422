"""The filters of the list of trigger runs."""

import uuid
from contextlib import suppress

from django import forms
from django.db.models import Q, QuerySet
from django.http import QueryDict

from factory.models import Factory, key_of
from factory.ui.fields import MomentField
from runs.views.filters import PERIODS, TIMES
from triggers.models import TriggerRun, TriggerRunStatus


class TriggerRunFilters(forms.Form):
    run = forms.CharField(
        label="Search",
        required=False,
        max_length=100,
        widget=forms.SearchInput({"placeholder": "Trigger run ID or pipeline run ID"}),
    )
    # Not a choice, since history names triggers that are gone.
    trigger = forms.CharField(required=False, widget=forms.Select)
    status = forms.ChoiceField(
        required=False, choices=[("", "Any status"), *TriggerRunStatus.choices]
    )
    period = forms.ChoiceField(
        required=False,
        choices=[("", "Any time"), *((key, label) for key, (label, _) in PERIODS.items())],
    )
    since = MomentField(label="From", required=False)
    until = MomentField(label="To", required=False)
    type = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, factory: Factory, data: QueryDict) -> None:
        super().__init__(data)
        self.factory = factory
        for name, field in self.fields.items():
            field.widget.attrs["aria-label"] = self[name].label

    def trigger_field(self) -> forms.BoundField:
        """Lists the triggers only when it is drawn, which a refresh does not do."""
        defined = self.factory.triggers.order_by("key").values_list("name", flat=True)
        names = {name: name for name in [*defined, self.data.get("trigger")] if name}
        self.fields["trigger"].widget.choices = [("", "All triggers"), *names.items()]
        return self["trigger"]

    @property
    def active(self) -> bool:
        return bool(set(self.changed_data) - {"type"})

    def narrow(self) -> tuple[QuerySet[TriggerRun], Q]:
        """The runs that one index finds in order of time, and what else they must satisfy."""
        runs = self.factory.trigger_runs.defer("body")
        if not self.is_valid():
            return runs.none(), Q()
        given = {key: value for key, value in self.cleaned_data.items() if value}
        runs = runs.filter(*(make(given[key]) for key, make in TIMES.items() if key in given))
        # The likeliest to leave few runs goes first.
        conditions = {
            "run": Q(pk=self._find(given["run"])) if "run" in given else None,
            "status": Q(status=given.get("status")),
            "trigger": Q(trigger_key=key_of(given.get("trigger", ""))),
            "type": Q(trigger_type=given.get("type")),
        }
        if given.get("status") == TriggerRunStatus.SUCCEEDED:
            conditions["status"] = conditions.pop("status")
        wanted = [condition for key, condition in conditions.items() if condition and key in given]
        return runs.filter(*wanted[:1]), Q(*wanted[1:])

    def _find(self, text: str) -> int | None:
        """The trigger run with this id, or the one that started the pipeline run with it."""
        with suppress(ValueError):
            started = self.factory.runs.filter(run_id=uuid.UUID(text))
            text = started.values_list("invoked_by_id", flat=True).first() or text
        found = TriggerRun.objects.filter(trigger_run_id=text.upper())
        return found.values_list("pk", flat=True).first()
