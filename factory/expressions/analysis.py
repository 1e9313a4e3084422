"""What can be known about an expression without evaluating it."""

from collections.abc import Iterator

from .errors import ExpressionError
from .functions import lookup
from .nodes import Access, Call, Literal, Node
from .templates import expressions
from .zones import is_windows_zone

_NAMED_BY_ARGUMENT = {
    "variables": "variables",
    "activity": "activity",
    "actions": "activity",
    "body": "activity",
}
_PIPELINE_SECTIONS = {"parameters": "parameters", "globalparameters": "globalParameters"}
_ZONE_ARGUMENTS = {
    "convertfromutc": slice(1, 2),
    "converttoutc": slice(1, 2),
    "converttimezone": slice(1, 3),
}


def parse_error(text: str) -> str | None:
    """The first fault of syntax, function name or number of arguments, if there is one."""
    try:
        for source, root in expressions(text):
            for node in root.walk():
                if isinstance(node, Call):
                    _check_call(node, source)
    except ExpressionError as error:
        return str(error)
    return None


def references(text: str) -> set[tuple[str, str]]:
    """The (kind, name) of each parameter, global parameter, variable and activity it names."""
    pairs = (_reference(node) for node in _nodes(text))
    return {(kind, name) for kind, name in pairs if kind and name is not None}


def azure_warnings(text: str) -> list[str]:
    """What Headrace accepts in this text but Azure would refuse."""
    warnings = []
    for node in _nodes(text):
        if node.extension:
            warnings.append(node.extension)
        if isinstance(node, Call) and (zones := _ZONE_ARGUMENTS.get(node.name.lower())):
            warnings += [
                f"Azure takes only Windows time zone names, and '{name}' is not one."
                for name in map(_literal, node.children[zones])
                if name and not is_windows_zone(name)
            ]
    return list(dict.fromkeys(warnings))


def _check_call(call: Call, source: str) -> None:
    try:
        lookup(call.name, len(call.children))
    except ExpressionError as error:
        error.position, error.source = call.position, source
        raise


def _nodes(text: str) -> Iterator[Node]:
    try:
        found = expressions(text)
    except ExpressionError:
        return
    for expression in found:
        yield from expression.root.walk()


def _reference(node: Node) -> tuple[str | None, str | None]:
    match node:
        case Call(name=name, children=[argument]):
            return _NAMED_BY_ARGUMENT.get(name.lower()), _literal(argument)
        case Access(target=Access(target=Call(name=name), key=section), key=key, optional=False):
            if name.lower() == "pipeline":
                return _PIPELINE_SECTIONS.get((_literal(section) or "").lower()), _literal(key)
    return None, None


def _literal(node: Node) -> str | None:
    return node.value if isinstance(node, Literal) and isinstance(node.value, str) else None
