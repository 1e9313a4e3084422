"""What an expression can see from one field of a draft. Nothing in its scope is secret."""

from functools import cached_property
from typing import Any

from pydantic import ValidationError

from factory.definitions import global_parameters, kinds
from factory.definitions.arguments import default_of
from factory.definitions.base import Json, member
from factory.definitions.pipelines import Variable
from factory.definitions.secrets import MASK, mask
from factory.definitions.siblings import Siblings
from factory.definitions.values import ValueType
from factory.expressions import Scope
from factory.expressions.preview import Unknown

SYSTEM = {
    "DataFactory": "The factory's name",
    "Pipeline": "The pipeline's name",
    "RunId": "The run's ID",
    "GroupId": "The ID that a run shares with its reruns",
    "TriggerType": "What started the run, such as ScheduleTrigger",
    "TriggerId": "The trigger run's ID",
    "TriggerName": "The trigger's name",
    "TriggerTime": "When the run was started",
    "TriggeredByPipelineName": "The calling pipeline's name, or null",
    "TriggeredByPipelineRunId": "The calling pipeline's run ID, or null",
}


def declared(document: Json, section: str) -> dict[str, Variable]:
    """Parameters or variables. One that a draft has got wrong is still there, as text."""
    given, found = member(document, "properties", section), {}
    for name, each in given.items() if isinstance(given, dict) else ():
        try:
            found[name] = Variable.model_validate(each)
        except ValidationError:
            found[name] = Variable()
    return found


class Place:
    """A field of a dataset or a linked service."""

    is_secure_input = False

    def __init__(self, kind: str, name: str, shown: Json, siblings: Siblings) -> None:
        """`shown` is the draft's document, masked."""
        self.kind, self.name, self.siblings = kind, name, siblings
        self.parameters = declared(shown, "parameters")
        # What the reader of a value should know about it.
        self.notes: list[str] = []

    @cached_property
    def scope(self) -> Scope:
        own = "dataset" if self.kind == kinds.DATASET else "linked_service"
        values: dict[str, Any] = {own: self.arguments, "pipeline": self.pipeline_values}
        return Scope(**values, trigger=self.trigger_values)

    @cached_property
    def arguments(self) -> Json:
        return {name: self._argument(name, each) for name, each in self.parameters.items()}

    def _argument(self, name: str, parameter: Variable) -> Any:
        if self.is_secure(name, parameter):
            return MASK
        if parameter.default_value is None:
            return Unknown(f"Only a run knows the parameter '{name}', which has no default.")
        return default_of(parameter)

    def is_secure(self, name: str, parameter: Variable) -> bool:
        is_secure = parameter.type is ValueType.SECURE_STRING
        return is_secure or self.siblings.is_secure(self.kind, self.name, name)

    @cached_property
    def global_values(self) -> Json:
        files = self.siblings.all(kinds.FACTORY)
        _, document = global_parameters.governing(files, self.siblings.factory_name) or ("", {})
        return global_parameters.values_of(global_parameters.declared_in(mask(document)))

    @cached_property
    def pipeline_values(self) -> Json:
        return {
            "parameters": Unknown("Only a run knows the pipeline that uses this."),
            "globalParameters": self.global_values,
            **{name: Unknown(f"Only a run knows pipeline().{name}.") for name in SYSTEM},
            "DataFactory": self.siblings.factory_name,
        }

    @cached_property
    def trigger_values(self) -> Json:
        unknown = Unknown("Only a run knows its trigger.")
        return {**dict.fromkeys(("name", "startTime", "scheduledTime"), unknown), "outputs": {}}
