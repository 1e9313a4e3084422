"""Evaluating outside a run, with a person's answers for what only a run knows."""

from collections.abc import Callable, Mapping
from typing import Any

from .evaluator import evaluate
from .limits import Deadline
from .nodes import Access, Call, Literal, Node
from .scope import Scope
from .templates import Expression, read

_OF_THE_RUN = {
    *("actions", "activity", "body", "item", "pipeline"),
    *("trigger", "triggerbody", "triggeroutputs", "variables"),
}


def questions(value: Any) -> list[str]:
    """What its expressions read from a run, such as `item().table`, in order."""
    found: dict[str, None] = {}

    def note(text: str, scope: Scope, deadline: Deadline) -> None:
        template = read(text)
        for part in (template,) if isinstance(template, Expression) else template.parts:
            if isinstance(part, Expression):
                _answered(part.root, found.setdefault)

    evaluate(value, Scope(), note)
    return list(found)


def suppose(value: Any, answers: Mapping[str, Any]) -> Any:
    """Like `evaluate`, given an answer to each of its `questions`."""

    def answered(part: Expression) -> Expression:
        return Expression(part.source, _answered(part.root, answers.__getitem__))

    def reader(text: str, scope: Scope, deadline: Deadline) -> Any:
        template = read(text)
        if isinstance(template, Expression):
            return answered(template).evaluate(scope, deadline)
        parts = tuple(each if isinstance(each, str) else answered(each) for each in template.parts)
        return template._replace(parts=parts).evaluate(scope, deadline)

    return evaluate(value, Scope(), reader)


def _answered(node: Node, answer: Callable[[str], Any]) -> Node:
    if question := _question(node):
        return Literal(node.position, answer(question))
    children = [_answered(child, answer) for child in node.children]
    if isinstance(node, Call):
        return Call(node.position, node.name, children)
    if isinstance(node, Access):
        return Access(node.position, children[0], children[1], optional=node.optional)
    return node


def _question(node: Node) -> str:
    """Its usual spelling, if it is a fixed way into what a run knows."""
    if isinstance(node, Call) and node.name.lower() in _OF_THE_RUN:
        given = [repr(each.value) for each in node.children if isinstance(each, Literal)]
        return f"{node.name}({', '.join(given)})" if len(given) == len(node.children) else ""
    if not (isinstance(node, Access) and isinstance(node.key, Literal)):
        return ""
    start, key = _question(node.target), node.key.value
    return start and (f"{start}.{key}" if str(key).isidentifier() else f"{start}[{key!r}]")
