"""Where the expressions in a text name an activity, a variable or a parameter."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from factory.expressions import ExpressionError
from factory.expressions.nodes import Access, Call, Literal, Node
from factory.expressions.templates import Expression, read

COMPUTED = "computes a name"
WHOLE = "reads all parameters at once"
BROKEN = "has an expression that cannot be read"


class Way(NamedTuple):
    """How expressions reach a sort of name: as a call's argument, or as a member of its result."""

    functions: tuple[str, ...]
    members: tuple[str, ...] | None = None  # those that lead from the result to the names


ACTIVITIES = Way(("activity", "actions", "body"))
VARIABLES = Way(("variables",))
PARAMETERS = {
    "pipeline": Way(("pipeline",), ("parameters",)),
    "dataset": Way(("dataset",), ()),
    "linkedService": Way(("linkedservice",), ()),
}


def rewritten(text: str, way: Way, means: Callable[[str], bool], new: str) -> tuple[str, str]:
    """The text with `new` for each name that `means` the old one, and a doubt or nothing."""
    try:
        found = list(_located(text))
    except ExpressionError:
        return text, BROKEN if _may_mention(text, way, means) else ""
    doubt = ""
    # From the end, so that the positions of the rest hold.
    for start, (source, root) in reversed(found):
        names = list(_names(root, way))
        doubt = next((each for each in names if isinstance(each, str)), doubt)
        literals = [each for each in names if isinstance(each, Literal) and means(each.value)]
        changed = source
        for literal in sorted(literals, key=lambda each: -each.position):
            changed = _replaced(changed, literal, new)
        text = text[:start] + changed + text[start + len(source) :]
    return text, doubt


def _located(text: str) -> Iterator[tuple[int, Expression]]:
    template = read(text)
    if isinstance(template, Expression):
        yield 1, template
        return
    position = 0
    for part in template.parts:
        if isinstance(part, Expression):
            yield position + 2, part
            position += len(part.source) + 3
        else:
            position += len(part) + (part == "@{")  # which was written @@{


def _names(root: Node, way: Way) -> Iterator[Literal | str]:
    parents = {child: node for node in root.walk() for child in node.children}
    for node in root.walk():
        if isinstance(node, Call) and node.name.lower() in way.functions:
            if way.members is None:
                yield from map(_name, node.children[:1])
            else:
                yield from _member(node, way.members, parents)


def _member(node: Node, members: tuple[str, ...], up: dict[Node, Node]) -> Iterator[Literal | str]:
    match up.get(node):
        case Access(target=target, key=key) as parent if target is node:
            name = _name(key)
            if isinstance(name, str) or not members:
                yield name
            elif name.value.lower() == members[0]:
                yield from _member(parent, members[1:], up)
        case Call(name=called, children=[first, key]) if (
            called.lower() == "contains" and first is node
        ):
            yield from () if members else [_name(key)]
        case _:
            yield WHOLE


def _name(node: Node) -> Literal | str:
    return node if isinstance(node, Literal) and isinstance(node.value, str) else COMPUTED


def _replaced(source: str, literal: Literal, new: str) -> str:
    before, rest = source[: literal.position], source[literal.position :]
    if rest.startswith("'"):
        return before + _quoted(new) + rest[len(_quoted(literal.value)) :]
    after = rest[len(literal.value) :]
    if re.fullmatch(r"(?!\d)\w+", new):
        return before + new + after
    target, _, space = before.rpartition(".")
    return f"{target}{space}[{_quoted(new)}]{after}"


def _quoted(name: str) -> str:
    return "'" + name.replace("'", "''") + "'"


def _may_mention(text: str, way: Way, means: Callable[[str], bool]) -> bool:
    """SQL may begin with an @ too, so most texts that do not parse are no concern."""
    calls = rf"\b(?:{'|'.join(way.functions)})\s*\("
    if not re.search(calls, text, re.IGNORECASE):
        return False
    words = re.findall(r"""[(\[,]\s*['"]((?:[^'"]|'')*)|\.\s*([\w$]+)""", text)
    return any(means(quoted.replace("''", "'") or bare) for quoted, bare in words)
