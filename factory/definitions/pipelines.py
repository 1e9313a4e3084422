"""A pipeline's `properties` as typed models. Rules that span fields are in `checks`."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from factory.definitions.activity_types import BODIES, canonical_key, canonical_type
from factory.definitions.base import Choice, Json, Model, member
from factory.definitions.values import ValueType, coerce

__all__ = [
    "Activity",
    "Condition",
    "Dependency",
    "MarkAs",
    "Parameter",
    "Pipeline",
    "Policy",
    "ValueType",
    "Variable",
]


class Parameter(Model):
    type: ValueType = ValueType.STRING
    default_value: Any = None


class Variable(Parameter):
    @property
    def initial(self) -> Any:
        """The default, or else the empty value of the type."""
        if self.default_value is not None:
            try:
                return coerce(self.type, self.default_value)
            except ValueError:
                if self.default_value != "":
                    return self.default_value
        return self.type.empty


class Condition(Choice):
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    COMPLETED = "Completed"
    SKIPPED = "Skipped"


class MarkAs(Choice):
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    SKIPPED = "Skipped"


class State(Choice):
    ACTIVE = "Active"
    INACTIVE = "Inactive"


class Dependency(Model):
    activity: str
    dependency_conditions: list[Condition] = [Condition.SUCCEEDED]

    @field_validator("dependency_conditions")
    @classmethod
    def _succeeded_unless_told(cls, conditions: list[Condition]) -> list[Condition]:
        return conditions or [Condition.SUCCEEDED]


class Policy(Model):
    """The first three stay raw, because each may be an expression."""

    timeout: Any = None
    retry: Any = None
    retry_interval_in_seconds: Any = None
    secure_input: bool = False
    secure_output: bool = False


class Activity(Model):
    name: str
    type: str
    description: Any = None
    type_properties: Json = {}
    depends_on: list[Dependency] = []
    policy: Policy = Field(default_factory=Policy)
    state: State = State.ACTIVE
    on_inactive_mark_as: MarkAs = MarkAs.SUCCEEDED
    linked_service_name: Any = None
    inputs: list[Any] = []
    outputs: list[Any] = []
    user_properties: list[Any] = []

    @field_validator("type")
    @classmethod
    def _respell_type(cls, name: str) -> str:
        return canonical_type(name)

    @field_validator("type_properties")
    @classmethod
    def _respell_keys(cls, properties: Json, info: ValidationInfo) -> Json:
        activity_type = info.data.get("type", "")
        return {canonical_key(activity_type, key): value for key, value in properties.items()}

    @property
    def inactive(self) -> bool:
        return self.state is State.INACTIVE

    @property
    def called_pipeline(self) -> str | None:
        """The name of an ExecutePipeline's child."""
        name = member(self.type_properties, "pipeline", "referenceName")
        return name if self.type == "ExecutePipeline" and isinstance(name, str) else None

    @cached_property
    def bodies(self) -> dict[str, list["Activity"]]:
        """A container's lists of activities. A Switch's cases are under `case:<value>`."""
        lists = {key: self.type_properties.get(key) for key in BODIES.get(self.type, ())}
        if self.type == "Switch":
            for case in self.type_properties.get("cases") or []:
                lists[f"case:{case_label(member(case, 'value'))}"] = member(case, "activities")
        return {
            key: [Activity.model_validate(activity) for activity in body or []]
            for key, body in lists.items()
        }

    def walk(self, *, active: bool = False) -> Iterator["Activity"]:
        if active and self.inactive:
            return
        yield self
        for body in self.bodies.values():
            for activity in body:
                yield from activity.walk(active=active)


class Pipeline(Model):
    activities: list[Activity] = []
    parameters: dict[str, Parameter] = {}
    variables: dict[str, Variable] = {}
    concurrency: int | None = Field(default=None, ge=1, le=1_000_000)
    description: Any = None
    run_dimensions: Any = None

    @property
    def dimensions(self) -> Json:
        """What gives each run dimension its value, by the dimension's name."""
        return self.run_dimensions if isinstance(self.run_dimensions, dict) else {}

    def walk(self, *, active: bool = False) -> Iterator[Activity]:
        """Every activity, nested ones too. With `active`, only those that can run."""
        for activity in self.activities:
            yield from activity.walk(active=active)


def case_label(value: Any) -> str:
    if value is None:
        return ""
    return str(value) if isinstance(value, str | bool) else json.dumps(value)
