"""What holds for a trigger's expression whichever event fires it."""

from collections.abc import Iterator

from .errors import ExpressionError
from .limits import Deadline
from .nodes import Access, Call, Literal, Node
from .scope import Scope
from .templates import Expression, expressions, read

_BODY = ("outputs", "body")
_TEXTS = {("filename",), ("folderpath",), ("event", "subject"), ("event", "eventtype")}


def reads_event(text: str) -> bool:
    return any(_reads_event(each.root) for each in expressions(text))


def is_text_of_event(text: str) -> bool:
    """Whether it gives a file's name or folder, or an event's subject or type, as it is."""
    template = read(text)
    path = _path(template.root) if isinstance(template, Expression) else None
    return path is not None and path[:2] == _BODY and path[2:] in _TEXTS


def evaluate_without_event(text: str, scope: Scope) -> None:
    """Raise the error of any part that is always reached, and does not rest on the event.

    The scope's event may be made up: only the names of its body's members count.
    """
    for source, root in expressions(text):
        try:
            for node in _certain(root):
                node.evaluate(scope, Deadline())
        except ExpressionError as error:
            error.source = source
            raise


def _certain(node: Node) -> Iterator[Node]:
    path = _path(node)
    if not _reads_event(node) or (path is not None and len(path) <= len(_BODY) + 1):
        yield node
        return
    is_lazy = isinstance(node, Call) and node.function.lazy
    for child in node.children[:1] if is_lazy else node.children:
        yield from _certain(child)


def _reads_event(node: Node) -> bool:
    path = _path(node)
    if path is None:
        return any(map(_reads_event, node.children))
    return path[: len(_BODY)] == _BODY[: len(path)]


def _path(node: Node) -> tuple[str, ...] | None:
    """The names that lead from `trigger()` to this node, if it is nothing but those."""
    match node:
        case Call(name=name, children=[]):
            return {"trigger": (), "triggeroutputs": _BODY[:1], "triggerbody": _BODY}.get(
                name.lower()
            )
        case Access(target=target, key=Literal(value=str(key))):
            path = _path(target)
            return None if path is None else (*path, key.lower())
    return None
