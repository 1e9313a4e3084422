"""The fields and preview of a chaining trigger."""

from collections.abc import Iterator
from copy import deepcopy
from datetime import datetime

from django import forms

from factory.definitions.base import Json, member
from factory.definitions.secrets import mask
from factory.definitions.siblings import Siblings
from factory.models import key_of
from factory.ui.formats import as_text
from factory.ui.json_patch import within
from runs import dimensions
from triggers.chaining.definition import EVERY_RUN, ChainingProperties, Ending
from triggers.chaining.kind import ChainingKind
from triggers.views.pane.fields import Line, LongSelect
from triggers.views.pane.origin import Origin
from triggers.views.pane.sections import KindForm, Part, Row, Values

LATEST_RUNS = 3


class UpstreamRow(Row):
    reference_name = Line(label="Run after", strip=False)

    def prepare(self) -> None:
        choices = {"": "Choose a pipeline…"} | {
            each: each for each in self.origin.names("pipeline")
        }
        chosen = self.data.get(self.add_prefix("reference_name"), "")
        choices.setdefault(chosen, chosen)
        self.fields["reference_name"].widget = LongSelect(choices=choices.items())

    def item(self) -> Json:
        return {"referenceName": self.cleaned_data["reference_name"], "type": "PipelineReference"}


class ChainingForm(KindForm):
    prefix, template = "chaining", "chaining/pane.html"
    row_form, rows_member = UpstreamRow, "dependsOn"
    purpose = "When others end"
    expressions = {
        "@triggerBody().runId": "The run that ended last",
        "@triggerBody().pipelineName": "Its pipeline",
        "@triggerBody().status": "How it ended",
        "@triggerBody().events": "The same of each upstream pipeline",
    }

    on = forms.MultipleChoiceField(
        label="When it ends as",
        choices={each.value: each.value for each in Ending},
        widget=forms.CheckboxSelectMultiple({"class": "inline"}),
    )
    run_dimension = Line(
        label="Match runs by",
        required=False,
        widget=forms.TextInput({"list": "dimensions", "placeholder": "Nothing: after every run"}),
        help_text="A parameter or run dimension, such as day. It fires once for each value.",
    )
    within = Line(label="Deadline, from the first", required=False, help_text="Such as 6 hours.")
    repeat = forms.BooleanField(label="Fire again when one of them runs again", required=False)

    def prepare(self) -> None:
        if len(self.rows) > 1:
            self.fields["run_dimension"].required = True
            self.fields["run_dimension"].widget.attrs["placeholder"] = ""

    @classmethod
    def blank(cls, now: datetime) -> Values:
        return {"on": [Ending.SUCCEEDED], "rows": [{}]}

    @classmethod
    def read(cls, origin: Origin) -> Values:
        typed: ChainingProperties = origin.typed
        chain = typed.chain
        return {
            "on": [each for each in Ending if each in typed.settings.on],
            "run_dimension": chain and chain.run_dimension != EVERY_RUN and chain.run_dimension,
            "within": origin.settings.get("within"),
            "repeat": typed.settings.repeat,
            "rows": [{"reference_name": each.reference_name} for each in chain.depends_on]
            if chain
            else [{}],
        }

    @property
    def _dimension(self) -> str:
        return str(self.cleaned_data["run_dimension"] or EVERY_RUN)

    def members(self) -> Json:
        return {"runDimension": self._dimension, "dependsOn": self.items()}

    def settings(self) -> Json:
        given = self.cleaned_data
        return {
            "on": None if given["on"] == [Ending.SUCCEEDED] else given["on"],
            "within": given["within"] or None,
            "repeat": given["repeat"] or None,
        }

    def place_of(self, path: str) -> tuple[Part, str | None]:
        part, field = super().place_of(path)
        return part, field or (None if part is self else "reference_name")

    def additions(self, siblings: Siblings) -> list[tuple[str, Json]]:
        changed = []
        for name, value in self._lacking(siblings):
            document = deepcopy(siblings.get("pipeline", name) or {})
            declared = within(document, ("properties", "runDimensions"))
            declared[self._dimension] = {"type": "Expression", "value": value}
            changed.append((name, document))
        return changed

    def _lacking(self, siblings: Siblings) -> Iterator[tuple[str, str]]:
        """The upstream pipelines that can be given the dimension, and its expression."""
        for item in self.items() if self.complete else ():
            name, dimension = item["referenceName"], self._dimension
            pipeline = siblings.pipeline(name)
            if pipeline is None or member(pipeline.dimensions, dimension) is not None:
                continue
            if not isinstance(pipeline.run_dimensions, dict | None):
                continue
            if dimension == EVERY_RUN:
                yield name, "@pipeline().RunId"
            elif member(pipeline.parameters, dimension):
                quoted = dimension.replace("'", "''")
                step = f".{dimension}" if dimension.isidentifier() else f"['{quoted}']"
                yield name, f"@pipeline().parameters{step}"

    @property
    def suggestions(self) -> list[str]:
        """What all of the chosen pipelines have."""
        chosen = (
            self.origin.siblings.pipeline(row["reference_name"].data or "") for row in self.rows
        )
        names = [{*each.parameters, *each.dimensions} - {EVERY_RUN} for each in chosen if each]
        return sorted(set.intersection(*names)) if names else []

    def preview(self, typed: ChainingProperties, name: str) -> Json:
        siblings, added = self.origin.siblings, dict(self._lacking(self.origin.siblings))
        upstreams = []
        for pipeline in typed.chain.upstreams if typed.chain else ():
            given = member(
                siblings.properties("pipeline", pipeline), "runDimensions", self._dimension
            )
            expression = added.get(pipeline) or member(given, "value") or given
            runs = self.origin.factory.runs.usual().filter(pipeline_key=key_of(pipeline))
            latest = [
                (run, dimensions.value_of(run, expression)[0])
                for run in runs.order_by("-created_at")[:LATEST_RUNS]
            ]
            upstreams.append((pipeline, as_text(mask(expression)), pipeline in added, latest))
        seen = (value for *_, latest in upstreams for _, value in latest if value)
        return {
            "samples": [ChainingKind().sample(name, typed, self.origin.now, next(seen, "1"))],
            "upstreams": upstreams,
            "dimension": self._dimension,
            "made_up": "a made-up run",
        }
