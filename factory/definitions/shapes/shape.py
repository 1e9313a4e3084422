"""How a model says what a form needs: a field's type gives its control, and `ask` the rest."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Any, ClassVar, get_args, get_origin

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel
from pydantic.fields import FieldInfo

from factory.definitions.base import Json, Model
from factory.definitions.documents import Steps
from factory.definitions.shapes.conditions import Condition
from factory.definitions.shapes.setting import Control

# An expression is text or an object, and may stand for any value.
Dynamic = str | Json | None
Text = Annotated[Any, Control.TEXT]
LongText = Annotated[Any, Control.LONG_TEXT]
Number = Annotated[float | Dynamic, Control.NUMBER]
Flag = Annotated[bool | Dynamic, Control.FLAG]
OneOf = Annotated[Dynamic, Control.CHOICE]
SomeOf = Annotated[list[Dynamic] | Dynamic, Control.CHOICES]
Secret = Annotated[Dynamic, Control.SECRET]
Expression = Annotated[Any, Control.EXPRESSION]
Reference = Annotated[Json | None, Control.REFERENCE]
References = Annotated[list[Json] | None, Control.REFERENCE]
VariableName = Annotated[str | None, Control.VARIABLE]
Texts = Annotated[list[Any] | Dynamic, Control.TEXTS]
Pairs = Annotated[list[Any] | Dynamic, Control.PAIRS]
Activities = Annotated[list[Json] | None, Control.ACTIVITIES]
Raw = Annotated[Any, Control.JSON]


class Shape(Model):
    """A field may also be another shape, a list of one (rows), or a dict of one (pairs)."""

    model_config = ConfigDict(defer_build=True)

    # Keys that are right here but have no field, with spaces between. Subclasses add to them.
    unlisted: ClassVar[str] = ""


@dataclass(frozen=True)
class Member:
    """A field. What has no comment here is explained in `Setting`."""

    label: str = ""
    key: str = ""
    control: Control | None = None  # None for an object whose own members are asked for
    shape: type[Shape] | None = None
    tab: str = ""  # else that of the field before
    help: str = ""
    required: bool = False
    wanted: bool = False  # Azure requires it, though a run does without
    default: Any = None
    new: Any = None  # what a new object is given
    placeholder: str = ""
    choices: str = ""  # with spaces between
    refers_to: str = ""
    browse: str = ""
    advanced: bool = False
    dynamic: bool = True
    when: Condition | None = None
    hidden: bool = False
    free: bool = False  # it may also hold users' own objects, so its keys are not checked
    outer: Steps = ()  # where it stands, if beside `typeProperties`
    part: str = ""  # its shape and `type` are this part of a connector
    of: Steps = ()  # the reference that tells which connector, from the root


def ask(label: str = "", **how: Any) -> Any:
    """`how` has the fields of `Member`. Without a label, the field's name is spelled out."""
    member = Member(label, **how)
    field: Any = Field(default=None, alias=member.key or None)
    field.metadata.append(member)
    return field


@cache
def members(shape: type[Shape]) -> tuple[Member, ...]:
    return tuple(_member(name, field) for name, field in shape.model_fields.items())


def unlisted(shape: type[Shape]) -> list[str]:
    return [key for each in shape.__mro__ for key in vars(each).get("unlisted", "").split()]


def _member(name: str, field: FieldInfo) -> Member:
    asked = next((each for each in field.metadata if isinstance(each, Member)), Member())
    control = next((each for each in field.metadata if isinstance(each, Control)), None)
    shape = None
    if control is None and not asked.part:
        control, shape = _nested(field.annotation)
    return replace(
        asked,
        key=asked.key or to_camel(name),
        label=asked.label or name.replace("_", " ").strip().capitalize(),
        control=control,
        shape=shape,
    )


def _nested(annotation: Any) -> tuple[Control | None, type[Shape]]:
    first = get_args(annotation)[0]
    if origin := get_origin(first):
        return Control.ROWS if origin is list else Control.PAIRS, get_args(first)[-1]
    return None, first
