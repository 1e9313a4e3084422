"""From the arguments that a caller gave to the parameters of a run."""

from collections.abc import Mapping
from typing import Any

from factory.definitions.base import Json
from factory.definitions.pipelines import Parameter
from factory.definitions.values import coerce
from factory.errors import Refused


def bind(parameters: Mapping[str, Parameter], given: Mapping[str, Any]) -> Json:
    """A value for each parameter. As in ADF, undeclared arguments are ignored."""
    folded = {name.casefold(): value for name, value in given.items()}
    bound, faults = {}, []
    for name, parameter in parameters.items():
        argument = given.get(name, folded.get(name.casefold()))
        if argument is None:
            bound[name] = default_of(parameter)
            continue
        try:
            bound[name] = coerce(parameter.type, argument)
        except ValueError as error:
            faults.append(f"The parameter '{name}' is of type {parameter.type} and {error}.")
    if faults:
        raise Refused(" ".join(faults))
    return bound


def default_of(parameter: Parameter) -> Any:
    """Real pipelines have defaults that do not fit their type. Those pass as written."""
    try:
        return coerce(parameter.type, parameter.default_value)
    except ValueError:
        return parameter.default_value
