"""Checks of a trigger's links against the pipelines that they name."""

from collections.abc import Iterator

from factory.definitions.base import Problem, warning
from factory.definitions.siblings import Siblings
from factory.definitions.values import coerce
from factory.expressions import ExpressionError, Scope, evaluate
from triggers.definition import PipelineLink, TriggerProperties


def link_problems(typed: TriggerProperties, siblings: Siblings) -> Iterator[Problem]:
    for index, link in enumerate(typed.pipelines):
        yield from _parameter_problems(f"properties.pipelines[{index}]", link, siblings)
    if typed.pipeline:
        yield from _parameter_problems("properties.pipeline", typed.pipeline, siblings)


def _parameter_problems(path: str, link: PipelineLink, siblings: Siblings) -> Iterator[Problem]:
    pipeline = siblings.pipeline(link.pipeline_name) if link.parameters else None
    if pipeline is None:
        return
    declared = {name.casefold(): parameter for name, parameter in pipeline.parameters.items()}
    for name, value in link.parameters.items():
        where, parameter = f"{path}.parameters.{name}", declared.get(name.casefold())
        if parameter is None:
            yield warning(where, f"is ignored, as '{link.pipeline_name}' has no such parameter")
            continue
        try:
            if (argument := evaluate(value, Scope())) is not None:
                coerce(parameter.type, argument)
        except ExpressionError:
            continue  # It depends on the firing.
        except ValueError as error:
            yield warning(where, f"is of type {parameter.type} and {error}")
