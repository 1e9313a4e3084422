"""What a choice writes into a draft."""

from typing import Any

from factory.definitions import documents
from factory.definitions.base import Json, member
from factory.definitions.documents import Steps
from factory.errors import Refused
from factory.expressions import is_expression
from factory.ui.formats import as_text
from factory.ui.json_patch import at, put

# None removes a member.
Patch = dict[Steps, Any]


def literal(text: str) -> str:
    """As a definition writes text that must not be taken for an expression."""
    return f"@{text}" if text.startswith("@") else text.replace("@{", "@@{")


def plain(written: Any) -> str:
    """The reverse of `literal`. Empty for what only a run knows."""
    if not isinstance(written, str) or is_expression(written):
        return ""
    return written[1:] if written.startswith("@@") else written.replace("@@{", "@{")


def expression_in(value: Any) -> str:
    """The text of the value, if it is an expression."""
    if isinstance(value, dict) and member(value, "type") == "Expression":
        return as_text(member(value, "value"))
    return value if is_expression(value) else ""


def in_the_way(document: Json, steps: Steps, value: Any) -> tuple[Steps, str] | None:
    """An expression that writing there would replace, and where it is."""
    for n in range(1, len(steps)):
        above = at(document, steps[:n])
        # An object may also be written as JSON in text.
        if text := expression_in(above) or (above if isinstance(above, str) else ""):
            return steps[:n], text
    old = at(document, steps)
    if value is None and (inner := [expression_in(each) for _, each in documents.walk(old)]):
        return (steps, next(filter(None, inner))) if any(inner) else None
    text = expression_in(old)
    return (steps, text) if text and not documents.same(old, value) else None


def apply(document: Json, steps: Steps, value: Any) -> None:
    if value is None and at(document, steps) in (None, ""):
        return
    target: Any = document
    for step in steps[:-1]:
        inner = at(target, (step,))
        if not isinstance(inner, dict | list) or expression_in(inner):
            if not (isinstance(step, str) and isinstance(target, dict)):
                raise Refused("The draft has changed. Select the field again.")
            put(target, step, inner := {})
        target = inner
    if not (isinstance(target, dict) and isinstance(steps[-1], str)):
        raise Refused("This field cannot take a choice. Mend it in the JSON view.")
    put(target, steps[-1], value)
