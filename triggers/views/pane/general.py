"""The fields that every type of trigger has, and the fallback for types without a form."""

from django import forms

from factory.definitions.base import Json, member
from factory.ui.fields import JSONField
from factory.ui.formats import as_text, json_text
from triggers import kinds
from triggers.models import Missed, Overlap
from triggers.views.pane.fields import Line, Lines, Text
from triggers.views.pane.origin import Origin
from triggers.views.pane.sections import KindForm, Section, Values


class GeneralForm(Section):
    name = Line()
    description = Text({"placeholder": "Optional"})
    type = Line()
    annotations = Lines("Annotation", required=False)
    overlap = forms.ChoiceField(label="If an earlier run is still going", choices=Overlap.choices)
    missed = forms.ChoiceField(label="Firings missed in an outage", choices=Missed.choices)
    start = forms.BooleanField(label="Start trigger on creation", required=False)

    def prepare(self) -> None:
        self.kind = kinds.kind_of(self["type"].data)
        self.fields["name"].widget.attrs["readonly"] = bool(self.origin.trigger)
        for name in self.origin.options:
            self.fields[name].required = name in self.kind.options

    @classmethod
    def read(cls, origin: Origin) -> Values:
        typed = origin.typed
        return {
            "description": typed.description,
            "type": typed.type,
            "annotations": [as_text(each) for each in typed.annotations],
        }

    def members(self) -> Json:
        given = self.cleaned_data
        return {
            "description": given.get("description") or None,
            "annotations": given.get("annotations", []),
        }

    @property
    def options(self) -> dict[str, str]:
        return {name: self.cleaned_data[name] for name in self.kind.options}


class OtherForm(KindForm):
    prefix, template = "other", "triggers/pane/other.html"
    home = ()

    type_properties = JSONField(12, help_text="This type of trigger has no form of its own.")

    @classmethod
    def read(cls, origin: Origin) -> Values:
        written = member(origin.shown, "properties", "typeProperties")
        return {"type_properties": None if written is None else json_text(written)}

    def members(self) -> Json:
        return {"typeProperties": self.cleaned_data["type_properties"]}
