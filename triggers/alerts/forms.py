from datetime import timedelta
from typing import Any

from django import forms

from factory.access.forms import SecretInput
from factory.definitions import kinds
from factory.models import Factory, key_of
from triggers.alerts import rules
from triggers.alerts.blind_spots import BlindSpots
from triggers.alerts.definition import MOST_DESTINATIONS, Spec, clean_name
from triggers.alerts.models import DEFAULT_REPEAT, Rule
from triggers.alerts.text import in_words
from triggers.spans import read_span


class NameField(forms.CharField):
    def clean(self, value: Any) -> str:
        try:
            return clean_name(super().clean(value))
        except ValueError as error:
            raise forms.ValidationError(f"This {error}.") from None


class SpanField(forms.CharField):
    def __init__(self, example: str, *, required: bool = False, **options: Any) -> None:
        widget = forms.TextInput({"placeholder": f"such as {example}"})
        super().__init__(widget=widget, required=required, **options)

    def prepare_value(self, value: Any) -> Any:
        return in_words(value) if isinstance(value, timedelta) else value

    def clean(self, value: Any) -> timedelta | None:
        text = super().clean(value)
        try:
            return read_span(text) if text else None
        except ValueError as error:
            raise forms.ValidationError(f"This {error}.") from None


class RuleForm(forms.Form):
    name = NameField()
    pipeline = forms.ChoiceField(required=False)
    trigger = forms.ChoiceField(required=False)
    failed = forms.BooleanField(
        label="A run or a window fails, or a firing fails or is missed",
        required=False,
        initial=True,
    )
    longer_than = SpanField(
        "10 minutes", label="A run lasts longer than", help_text="Sent while it is still running."
    )
    late_by = SpanField(
        "30 minutes",
        label="A run or a window is late by",
        help_text="It is due, but still queued or waiting on a dependency.",
    )
    no_success_for = SpanField(
        "26 hours",
        label="A trigger has no success for",
        help_text="Also when someone has stopped it.",
    )
    to = forms.MultipleChoiceField(
        label="Send to", required=False, widget=forms.CheckboxSelectMultiple
    )
    recovery = forms.BooleanField(label="Also say when it is over", required=False, initial=True)
    repeat_every = SpanField(
        "1 hour",
        label="Remind at most every",
        help_text="Further trouble of the same kind is counted, and reported together.",
        required=True,
        initial=DEFAULT_REPEAT,
    )

    def __init__(self, data: Any, factory: Factory, rule: Rule | None) -> None:
        super().__init__(data)
        self.factory = factory
        names = list(factory.alert_destinations.values_list("name", flat=True))
        self._offer("to", {name: name for name in names})
        if rule:
            self.initial = {"name": rule.name, **dict(rules.spec_of(rule))}
        elif len(names) == 1:
            self.initial = {"to": names}
        for kind in (kinds.PIPELINE, kinds.TRIGGER):
            found = factory.definitions.filter(kind=kind).order_by("key")
            by_key = dict(found.values_list("key", "name"))
            if chosen := self.initial.get(kind):  # which may have been deleted since
                self.initial[kind] = by_key.setdefault(key_of(chosen), chosen)
            self._offer(kind, {"": f"All {kind}s", **{name: name for name in by_key.values()}})

    def _offer(self, name: str, choices: dict[str, str]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices

    def clean(self) -> None:
        scope = {kind: self.cleaned_data.get(kind, "") for kind in (kinds.PIPELINE, kinds.TRIGGER)}
        is_new = any(name != self.initial.get(kind, "") for kind, name in scope.items())
        if is_new and (mismatch := BlindSpots(self.factory).mismatch(*scope.values())):
            self.add_error("trigger", f"{mismatch} Choose only one of them.")
        if len(self.cleaned_data.get("to", ())) > MOST_DESTINATIONS:
            self.add_error("to", f"Choose at most {MOST_DESTINATIONS}.")
        if not self.errors and not any(map(self.cleaned_data.get, rules.SWITCHES.values())):
            self.add_error("failed", "Tick this, or give one of the three times.")

    @property
    def spec(self) -> Spec:
        return Spec(**{name: self.cleaned_data[name] for name in Spec.model_fields})


class DestinationForm(forms.Form):
    name = NameField()
    address = forms.CharField(
        max_length=4096,
        widget=SecretInput({"rows": 3, "class": "mono", "spellcheck": "false"}),
        help_text="It is stored encrypted, and never shown again.",
    )
