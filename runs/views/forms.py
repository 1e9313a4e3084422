"""Forms that start runs."""

import uuid
from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import QueryDict

from factory.definitions.pipelines import Pipeline, ValueType
from factory.definitions.secrets import MASK
from factory.definitions.values import coerce
from factory.fields import storable
from factory.ui.formats import as_text
from runs.launch import MAX_SHOWN_CHARACTERS
from runs.models import PipelineRun
from runs.reruns import Rerun, shown_parameters

FROM_FAILURE = "failure"


def _widget(kind: ValueType, initial: str) -> forms.Widget:
    if kind is ValueType.SECURE_STRING:
        hint = "Leave empty to keep the hidden value" if initial else ""
        return forms.PasswordInput(
            {"autocomplete": "new-password", "placeholder": hint, "hx-preserve": True}
        )
    if kind is ValueType.BOOL:
        return forms.Select(choices=[(each, each) for each in {initial: 0, "true": 0, "false": 0}])
    if kind in (ValueType.ARRAY, ValueType.OBJECT) or "\n" in initial:
        return forms.Textarea({"rows": 3, "class": "mono", "spellcheck": "false"})
    modes = {ValueType.INT: "numeric", ValueType.FLOAT: "decimal"}
    return forms.TextInput({"inputmode": modes.get(kind, "text")})


class ArgumentField(forms.CharField):
    """Cleans to None unless edited, so that a default or a masked value is never retyped."""

    def __init__(self, name: str, kind: ValueType, initial: str) -> None:
        self.kind = kind
        self.secret = kind is ValueType.SECURE_STRING
        # A secret was typed before the form came back, and the answer did not repeat it.
        self.was_typed = False
        super().__init__(
            label=name, initial=initial, required=False, strip=False, widget=_widget(kind, initial)
        )

    def clean(self, value: Any) -> Any:
        text = super().clean(value).replace("\r\n", "\n")
        unedited = value is None or text == storable(self.initial).replace("\r\n", "\n")
        if self.was_typed and not text:
            raise forms.ValidationError("What you typed here was not kept. Type it again.")
        if unedited or (self.secret and not text):
            return None
        if not text and self.kind is not ValueType.STRING:
            raise forms.ValidationError(f"This needs a value of type {self.kind}.")
        if MASK in text and MASK in self.initial:
            raise forms.ValidationError("Part of this value is hidden. Type all of it.")
        if len(self.initial) == MAX_SHOWN_CHARACTERS and text[-100:] == self.initial[-100:]:
            raise forms.ValidationError(
                "This value is too long to be shown whole. Paste all of it."
            )
        try:
            return coerce(self.kind, text)
        except ValueError as error:
            raise forms.ValidationError(f"This {error}.") from None


class RunForm(forms.Form):
    # Submitting twice starts one run.
    request_id = forms.UUIDField(initial=uuid.uuid4, required=False, widget=forms.HiddenInput)

    def __init__(
        self, data: QueryDict | None, pipeline: Pipeline, values: Mapping[str, Any]
    ) -> None:
        super().__init__(data)
        for name, parameter in pipeline.parameters.items():
            field = ArgumentField(
                name, parameter.type, as_text(values.get(name, parameter.default_value))
            )
            field.was_typed = data is not None and name in data.getlist("typed")
            self.fields[f"parameter-{name}"] = field

    @property
    def typed_secrets(self) -> list[str]:
        fields = {each.name: each for each in self.parameters if self.data.get(each.html_name)}
        return [str(each.label) for each in fields.values() if each.widget_type == "password"]

    @property
    def parameters(self) -> list[forms.BoundField]:
        return [each for each in self if isinstance(each.field, ArgumentField)]

    def options(self) -> dict[str, Any]:
        """Keyword arguments for `runs.lifecycle`."""
        edited = {str(each.label): self.cleaned_data[each.name] for each in self.parameters}
        return {
            "arguments": {name: value for name, value in edited.items() if value is not None},
            "request_id": str(self.cleaned_data["request_id"] or ""),
        }


class RerunForm(RunForm):
    start = forms.ChoiceField(
        label="Start from",
        required=False,
    )

    def __init__(
        self, data: QueryDict | None, pipeline: Pipeline, run: PipelineRun, start: str
    ) -> None:
        super().__init__(data, pipeline, shown_parameters(run))
        self.run = run
        choices: list[Any] = [("", "The beginning"), (FROM_FAILURE, "What failed or was cancelled")]
        names = [activity.name for activity in pipeline.walk()]
        choices.append(("An activity", [(f"activity:{name}", name) for name in names]))
        self.fields["start"].choices = choices  # type: ignore[attr-defined]
        self.initial["start"] = start

    def rerun(self) -> Rerun:
        """What the form asks for, or would if it were sent as it first appears."""
        start = self.cleaned_data["start"] if self.is_bound else self.initial["start"]
        arguments = self.options()["arguments"] if self.is_bound else {}
        return Rerun(self.run, start.partition(":")[2] or None, start == FROM_FAILURE, arguments)
