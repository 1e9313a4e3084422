"""An expression's value for its author, from a scope with gaps and masks in it.

Nothing here sees a secret, so nothing can be derived from one. A mask is not the value that it
stands for, so whatever is computed from one is unknown, never wrong.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from factory.definitions.masks import MASK

from .errors import ExpressionError, quote
from .evaluator import evaluate
from .functions import lookup
from .limits import Deadline
from .nodes import Access, Call, Literal, Node
from .scope import Scope
from .templates import Expression, expressions, read
from .values import MISSING, find_member

# These look at a collection's places, and not into its members.
_SELECTING = {"first", "last", "take", "skip", "length", "empty"}
BLANK = "\u2039?\u203a"


@dataclass(frozen=True)
class Unknown:
    why: str
    # What it will look like: an object of shapes, an array of one shape, or None for anything.
    shape: Any = None
    is_complete: bool = False  # whether it has no members but those of its shape
    sketch: str = ""  # a text, with BLANK for what is unknown

    def member(self, key: Any) -> "Unknown":
        if isinstance(self.shape, list) and not isinstance(key, str):
            return Unknown(self.why, self.shape[0])
        if not (isinstance(self.shape, dict) and isinstance(key, str)):
            return Unknown(self.why)
        shape = find_member(self.shape, key)
        if shape is MISSING and self.is_complete:
            expected = ", ".join(map(quote, list(self.shape)[:3]))
            return Unknown(f"{self.why} Expect no {quote(key)} there, but such as {expected}.")
        return Unknown(self.why, None if shape is MISSING else shape)


SECRET = Unknown("It rests on a secret or on something secure, so it is not shown.")


def preview(value: Any, scope: Scope) -> Any:
    """Like `evaluate`, within the same limits. The result is an Unknown, or may hold some."""
    return evaluate(value, scope, _text)


def gap_in(value: Any, deadline: Deadline, *, masks: bool = True) -> Unknown | None:
    """Why the value cannot be computed with."""
    waiting = [value]
    while waiting:
        each = waiting.pop()
        if isinstance(each, str):
            if masks and MASK in each:
                return SECRET
        elif isinstance(each, list):
            deadline.check()
            waiting += each
        elif isinstance(each, Mapping):
            deadline.check()
            waiting += [*each, *each.values()]
        elif isinstance(each, Unknown):
            return Unknown(each.why)
    return None


def _text(text: str, scope: Scope, deadline: Deadline) -> Any:
    for expression in expressions(text):
        _check_calls(expression)
    template = read(text)
    if isinstance(template, Expression):
        return _expression(template, scope, deadline)
    parts = [
        part if isinstance(part, str) else _expression(part, scope, deadline)
        for part in template.parts
    ]
    return _joined(parts, scope, deadline)


def _check_calls(expression: Expression) -> None:
    """Also those that this evaluation would not reach."""
    for node in expression.root.walk():
        try:
            if isinstance(node, Call):
                lookup(node.name, len(node.children))
        except ExpressionError as error:
            error.position, error.source = node.position, expression.source
            raise


def _expression(expression: Expression, scope: Scope, deadline: Deadline) -> Any:
    try:
        return _value(expression.root, scope, deadline)
    except ExpressionError as error:
        error.source = expression.source
        raise


def _joined(parts: list[Any], scope: Scope, deadline: Deadline) -> Any:
    gaps = [gap_in(part, deadline, masks=False) for part in parts]
    text = scope.join(
        (getattr(part, "sketch", "") or BLANK) if gap else part
        for part, gap in zip(parts, gaps, strict=True)
    )
    first = next(filter(None, gaps), None)
    return replace(first, sketch=text) if first else text


def _value(node: Node, scope: Scope, deadline: Deadline) -> Any:
    if isinstance(node, Call):
        value = (_lazy_call if node.function.lazy else _call)(node, scope, deadline)
    elif isinstance(node, Access):
        value = _access(node, scope, deadline)
    else:
        value = node.evaluate(scope, deadline)
    # A whole mask may stand for a value of any type.
    return SECRET if value == MASK else value


def _call(call: Call, scope: Scope, deadline: Deadline) -> Any:
    name = call.name.lower()
    arguments = [_value(child, scope, deadline) for child in call.children]
    if name == "concat":
        return _joined(arguments, scope, deadline)
    subject = arguments[0] if name in _SELECTING else None
    if isinstance(subject, Unknown) and name in ("first", "last"):
        return subject.member(0)
    if gap := gap_in(arguments[isinstance(subject, list) :], deadline):
        return gap
    literals = [Literal(call.position, each) for each in arguments]
    return Call(call.position, call.name, literals).evaluate(scope, deadline)


class _Stop(Exception):
    def __init__(self, unknown: Unknown) -> None:
        self.unknown = unknown


class _Argument(Node):
    def __init__(self, node: Node) -> None:
        super().__init__(node.position)
        self.node = node

    def evaluate(self, scope: Scope, deadline: Deadline) -> Any:
        value = _value(self.node, scope, deadline)
        if isinstance(value, Unknown):
            raise _Stop(Unknown(value.why))
        return value


def _lazy_call(call: Call, scope: Scope, deadline: Deadline) -> Any:
    arguments = [_Argument(child) for child in call.children]
    try:
        return Call(call.position, call.name, arguments).evaluate(scope, deadline)
    except _Stop as stop:
        return stop.unknown


def _access(access: Access, scope: Scope, deadline: Deadline) -> Any:
    target, key = (_value(child, scope, deadline) for child in access.children)
    if isinstance(target, Unknown):
        return target.member(key)
    if gap := gap_in(key, deadline):
        return gap
    at = access.position
    known = Access(at, Literal(at, target), Literal(at, key), optional=access.optional)
    return known.evaluate(scope, deadline)
