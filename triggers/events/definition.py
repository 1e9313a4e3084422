"""The JSON of storage event and custom event triggers."""

from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PlainValidator, field_validator, model_validator

from factory.definitions.base import Choice, Model, describe
from triggers.definition import SETTINGS, Settings, TriggerProperties
from triggers.events import operators
from triggers.events.formats import last_segment
from triggers.events.messages import BlobEventType
from triggers.sets.rules import MOST_MEMBERS, Rule
from triggers.spans import Span

BLOB_EVENTS = "BlobEventsTrigger"
CUSTOM_EVENTS = "CustomEventsTrigger"

MAX_FILTERS = 100
MAX_VALUES = 1000
LONGEST_TOPIC = 260

Affix = Annotated[str, Field(max_length=4096)]


def _some(events: list[Any]) -> list[Any]:
    if not events or not all(each.strip() for each in events):
        raise ValueError("must name at least one event type, and no empty one")
    return events


class EventFilter(Model):
    """The `typeProperties` of either type."""

    scope: str

    @field_validator("scope")
    @classmethod
    def _not_too_long(cls, scope: str) -> str:
        if len(last_segment(scope)) > LONGEST_TOPIC:
            raise ValueError(f"must end in a name of at most {LONGEST_TOPIC} characters")
        return scope

    @property
    def topic(self) -> str:
        """The name of the topic, or of the storage account."""
        return last_segment(self.scope)


class BlobFilter(EventFilter):
    events: Annotated[list[BlobEventType], AfterValidator(_some)]
    blob_path_begins_with: Affix = ""
    blob_path_ends_with: Affix = ""
    ignore_empty_blobs: bool = True

    @property
    def prefix(self) -> str:
        start = self.blob_path_begins_with
        return start if start.startswith("/") or not start else f"/{start}"

    @property
    def folder(self) -> str:
        """The deepest folder that holds every match, container first. Empty for the account."""
        container, slash, rest = self.prefix[1:].partition("/")
        if not slash:
            return ""
        inside = rest[len("blobs/") :].split("/")[:-1] if rest.lower().startswith("blobs/") else []
        return "/".join(filter(None, [container, *inside]))


class AdvancedFilter(Model):
    key: str = Field(min_length=1, max_length=1024)
    operator_type: str
    values: list[Any] = Field(default_factory=list, max_length=MAX_VALUES)
    value: Any = None

    @field_validator("operator_type")
    @classmethod
    def _known(cls, name: str) -> str:
        return operators.find(name).name

    @field_validator("values", mode="before")
    @classmethod
    def _as_list(cls, values: Any) -> Any:
        return values if isinstance(values, list) else [values]

    @model_validator(mode="after")
    def _fits_its_operator(self) -> Self:
        try:
            if not self.operands and self.operator.takes != "nothing":
                raise ValueError("must not be empty")
        except ValueError as error:
            raise ValueError(f"the values of {self.operator_type} {error}") from None
        return self

    @property
    def operator(self) -> operators.Operator:
        return operators.find(self.operator_type)

    @property
    def given(self) -> list[Any]:
        if self.operator.takes == "nothing":
            return []
        return self.values if self.value is None else [*self.values, self.value]

    @property
    def operands(self) -> list[Any]:
        return [self.operator.operand(each) for each in self.given]


class CustomFilter(EventFilter):
    events: Annotated[list[str], AfterValidator(_some), Field(max_length=MAX_VALUES)]
    subject_begins_with: Affix = ""
    subject_ends_with: Affix = ""
    advanced_filters: list[AdvancedFilter] = Field(default_factory=list, max_length=MAX_FILTERS)


class OnTimeout(Choice):
    FAIL = "fail"
    FIRE = "fire"


def _expectation(given: Any) -> tuple[str, ...] | int:
    if type(given) is int and 1 <= given <= MOST_MEMBERS:
        return given
    names = given if isinstance(given, list) and len(given) <= MOST_MEMBERS else []
    if not names or not all(isinstance(each, str) and each.strip() for each in names):
        raise ValueError(
            f"must be an array of up to {MOST_MEMBERS:,} names, or a number from 1 to "
            f"{MOST_MEMBERS:,}, not {describe(given)}"
        )
    if len({each.casefold() for each in names}) < len(names):
        raise ValueError("has a name twice: letter case does not tell them apart")
    return tuple(names)


class Gather(Settings):
    key: Affix = ""
    member: Affix = ""
    expect: Annotated[tuple[str, ...] | int, PlainValidator(_expectation)]
    within: Span = timedelta(days=1)
    on_timeout: OnTimeout = OnTimeout.FAIL

    @property
    def rule(self) -> Rule:
        return Rule(self.expect, self.within, self.on_timeout is OnTimeout.FIRE)


class EventSettings(Settings):
    gather: Gather | None = None


class EventProperties(TriggerProperties):
    settings: EventSettings = Field(default_factory=EventSettings, alias=SETTINGS)


class BlobEventsProperties(EventProperties):
    type_properties: BlobFilter


class CustomEventsProperties(EventProperties):
    type_properties: CustomFilter
