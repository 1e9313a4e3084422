"""What every typed form of a definition shares: lenient reading, and problems with a path."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails

Json = dict[str, Any]


class Choice(StrEnum):
    """An enumeration that, like Azure, accepts its values in any letter case."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        wanted = str(value).strip().casefold()
        return next((choice for choice in cls if choice.casefold() == wanted), None)


class Model(BaseModel):
    """Keys match in any letter case, null means absent, and unknown keys are kept."""

    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, extra="allow", allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _read_leniently(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        aliases = _aliases(cls)
        return {aliases.get(k.casefold(), k): v for k, v in data.items() if v is not None}


@cache
def _aliases(model: type[BaseModel]) -> dict[str, str]:
    names = [field.alias or name for name, field in model.model_fields.items()]
    return {name.casefold(): name for name in names}


@dataclass(frozen=True)
class Problem:
    """Something wrong at a JSON path. An error refuses the definition; a warning does not."""

    path: str
    message: str
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message

    @property
    def is_error(self) -> bool:
        return self.severity == "error"


def warning(path: str, message: str) -> Problem:
    return Problem(path, message, "warning")


def member(value: Any, *keys: str) -> Any:
    """Follow keys through raw JSON in any letter case; None where the way ends."""
    for key in keys:
        if not isinstance(value, Mapping):
            return None
        if key in value:
            value = value[key]
        else:
            wanted = key.casefold()
            value = next((v for k, v in value.items() if k.casefold() == wanted), None)
    return value


def json_path(start: str, steps: Iterable[str | int]) -> str:
    parts = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    return (start + "".join(parts)).removeprefix(".")


def problems_from(error: ValidationError, path: str = "properties") -> list[Problem]:
    """Every failure of a validation, in JSON's words. `path` is where the validated value sits."""
    found = (Problem(json_path(path, each["loc"]), _explain(each)) for each in error.errors())
    return list(dict.fromkeys(found))


_EXPECTED = {
    "bool": "true or false",
    "dict": "an object",
    "float": "a number",
    "int": "a whole number",
    "list": "an array",
    "model": "an object",
    "string_type": "text",
}


def _explain(error: ErrorDetails) -> str:
    kind = error["type"]
    if kind == "missing":
        return "is required"
    if kind == "value_error":
        return error["msg"].removeprefix("Value error, ")
    expected = _EXPECTED.get(kind) or _EXPECTED.get(kind.partition("_")[0])
    rule = f"must be {expected}" if expected else error["msg"].replace("Input should", "must")
    return f"{rule}, not {describe(error['input'])}"


def describe(value: Any) -> str:
    """A value for a message. Objects and arrays may hold secrets, so they are only named."""
    if isinstance(value, dict):
        return "an object"
    if isinstance(value, list):
        return "an array"
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= 60 else f"{text[:57]}..."
