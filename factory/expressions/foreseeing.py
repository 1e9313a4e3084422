"""Evaluating as much as can be known before a run."""

from typing import Any

from .errors import ExpressionError
from .evaluator import evaluate
from .limits import Deadline
from .nodes import Access, Call, Literal, Node
from .scope import Scope
from .templates import Expression, read
from .values import MISSING, find_member

# Stands for what only a run knows. It can be part of a host's or a secret's name.
UNKNOWN = "only-a-run-knows"

# What pipeline() gives in a run, in lower case.
OF_PIPELINE = {
    *("datafactory", "pipeline", "runid", "groupid", "parameters", "globalparameters"),
    *("triggertype", "triggerid", "triggername", "triggertime"),
    *("triggeredbypipelinename", "triggeredbypipelinerunid"),
}
_OF_ACTIVITIES = {"actions", "activity", "body"}
_OF_THE_RUN = {*_OF_ACTIVITIES, "trigger", "triggerbody", "triggeroutputs"}


def is_unknown(value: Any) -> bool:
    """Wholly or in part."""
    return UNKNOWN in str(value)


def foresee(value: Any, scope: Scope) -> Any:
    """Like `evaluate`, with UNKNOWN for what rests on the run. The scope may hold UNKNOWN too.

    It raises only what no argument could mend: bad syntax, and names that are not declared.
    """
    return evaluate(value, scope, _text)


def _text(text: str, scope: Scope, deadline: Deadline) -> Any:
    template = read(text)
    if isinstance(template, Expression):
        return _expression(template, scope, deadline)
    return scope.join(
        part if isinstance(part, str) else _expression(part, scope, deadline)
        for part in template.parts
    )


def _expression(expression: Expression, scope: Scope, deadline: Deadline) -> Any:
    try:
        return _value(expression.root, scope, deadline)
    except ExpressionError as error:
        error.source = expression.source
        raise


def _value(node: Node, scope: Scope, deadline: Deadline) -> Any:
    if isinstance(node, Call):
        return _call(node, scope, deadline)
    if isinstance(node, Access):
        return _access(node, scope, deadline)
    return node.evaluate(scope, deadline)


def _call(call: Call, scope: Scope, deadline: Deadline) -> Any:
    name, is_lazy = call.name.lower(), call.function.lazy
    arguments = []
    for child in call.children:
        try:
            arguments.append(_value(child, scope, deadline))
        except ExpressionError:
            if not (is_lazy and arguments):
                raise
            return UNKNOWN  # the run may never reach this argument
    is_text = name == "concat" and not any(isinstance(each, list) for each in arguments)
    if name in _OF_ACTIVITIES and scope.activity and arguments and not is_unknown(arguments):
        scope.activity(str(arguments[0]))
    if name in _OF_THE_RUN or (is_unknown(arguments) and not is_text):
        return UNKNOWN
    literals = [Literal(call.position, each) for each in arguments]
    try:
        return Call(call.position, call.name, literals).evaluate(scope, deadline)
    except ExpressionError:
        if name in ("item", "variables"):
            raise
        return UNKNOWN


def _access(access: Access, scope: Scope, deadline: Deadline) -> Any:
    target, key = (_value(child, scope, deadline) for child in access.children)
    if is_unknown(key) or (isinstance(target, str) and is_unknown(target)):
        return UNKNOWN
    is_of_pipeline = _is_call(access.target, "pipeline") and isinstance(key, str)
    if is_of_pipeline and key.lower() in OF_PIPELINE and find_member(target, key) is MISSING:
        return UNKNOWN
    at = access.position
    try:
        known = Access(at, Literal(at, target), Literal(at, key), optional=access.optional)
        return known.evaluate(scope, deadline)
    except ExpressionError:
        if _holds_declarations(access.target) and isinstance(access.key, Literal):
            raise
        return UNKNOWN


def _holds_declarations(node: Node) -> bool:
    if isinstance(node, Access):
        return _is_call(node.target, "pipeline")
    return _is_call(node, "dataset", "linkedservice", "pipeline")


def _is_call(node: Node, *names: str) -> bool:
    return isinstance(node, Call) and node.name.lower() in names
