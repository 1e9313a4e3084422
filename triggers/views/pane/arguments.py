"""The values that a trigger's pipelines would be given at its next firings."""

from dataclasses import dataclass

from factory.definitions import secrets
from factory.definitions.arguments import bind
from factory.definitions.base import Json, member
from factory.definitions.pipelines import Parameter
from factory.definitions.values import ValueType
from factory.errors import Refused
from factory.ui.formats import as_text
from triggers.definition import PipelineLink
from triggers.fire import arguments_of, implied_arguments
from triggers.views.pane.origin import Origin

LONGEST_SHOWN = 300


@dataclass(frozen=True)
class Value:
    name: str
    texts: list[str]  # at each firing
    is_default: bool = False
    error: str = ""

    @property
    def varies(self) -> bool:
        return len(set(self.texts)) > 1

    @property
    def mistaken_default(self) -> bool:
        """People put `@trigger()...` in the pipeline's default, where nothing evaluates it."""
        return self.is_default and self.texts[0].startswith("@")


def values_of(link: PipelineLink, origin: Origin, samples: list[Json]) -> list[Value]:
    """`link` has its secrets masked. `samples` are what `trigger()` gives at each firing."""
    values = []
    for name, parameter in origin.parameters_of(link.pipeline_name).items():
        given = member(link.parameters, name)
        is_implied = member(implied_arguments(samples[0]), name) is not None
        try:
            texts = [_text(name, parameter, given, sample) for sample in samples]
        except Refused as refusal:
            error = refusal.message.removeprefix(f"Parameter '{name}': ")
            values.append(Value(name, [], error=error))
        else:
            values.append(Value(name, texts, is_default=given is None and not is_implied))
    return values


def _text(name: str, parameter: Parameter, given: object, sample: Json) -> str:
    bound = bind({name: parameter}, arguments_of({} if given is None else {name: given}, sample))
    return shown_as(name, parameter, bound[name])


def shown_as(name: str, parameter: Parameter, value: object) -> str:
    if parameter.type is ValueType.SECURE_STRING and value is not None:
        return secrets.MASK
    return as_text(secrets.mask({name: value})[name])[:LONGEST_SHOWN]
