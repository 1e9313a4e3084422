"""The part of a document that is wanted, with the items of a collection given up one by one."""

from collections import Counter
from collections.abc import Iterator, Sequence

from factory.connectors.errors import ConnectorError
from factory.connectors.files.formats.xml.parser import Element, Parser
from factory.connectors.rows.workspace import MAX_DOCUMENT

Steps = tuple[str | int, ...]
# An element's name, and its place among its namesakes.
Route = list[tuple[str, int]]
# Roughly what an element costs beyond its text, so that the limit bounds memory too.
_OVERHEAD = 100


class Tree:
    def __init__(self, parser: Parser, wanted: Sequence[Steps], collection: Steps | None) -> None:
        self.parser = parser
        self.wanted = [_indexed(steps) for steps in wanted]
        self.collection = _indexed(collection or ())
        self.root = Element("")  # whole once `items` has ended
        self.root_name = ""

    def items(self) -> Iterator[Element]:
        """Read to the end. `root` keeps only what the wanted paths lead through or to."""
        route: Route = []
        # Each open element, its children so far, and whether it stays in `root`.
        opened = [(self.root, Counter[str](), True)]
        item_depth = kept_size = item_size = 0
        for event, value in self.parser.events():
            element, seen, is_kept = opened[-1]
            if event == "end":
                if len(route) == item_depth:
                    item_depth = item_size = 0
                    yield element
                opened.pop()
                route.pop()
                continue
            if event == "text":
                size = len(value)
                if is_kept or item_depth:
                    size *= _add_text(element, value)
            else:
                route.append((value.name, seen[value.name]))
                seen[value.name] += 1
                self.root_name = route[0][0]
                element.has_elements, is_kept = True, is_kept and self._is_wanted(route)
                if is_kept or item_depth:
                    element.children.setdefault(value.name, []).append(value)
                item_depth = item_depth or self._item_depth(route)
                opened.append((value, Counter(), is_kept))
                size = _OVERHEAD + sum(map(len, value.attributes.values()))
            kept_size += size * is_kept
            item_size += size * bool(item_depth)
            if max(kept_size, item_size) > MAX_DOCUMENT:
                raise ConnectorError(
                    f"{self.parser.origin} is too large to be one record. Give the Copy a "
                    "collectionReference that names the element which repeats."
                )

    def _item_depth(self, route: Route) -> int:
        is_item = len(route) == len(self.collection) and all(
            name == step and index in (n, None)
            for (name, n), (step, index) in zip(route, self.collection, strict=True)
        )
        return len(route) if is_item else 0

    def _is_wanted(self, route: Route) -> bool:
        # Without an index a second is kept, to show that the path is ambiguous.
        return any(
            all(
                name == step and n <= (1 if index is None else index)
                for (name, n), (step, index) in zip(route, path, strict=False)
            )
            for path in self.wanted
        )


def _add_text(element: Element, text: str) -> bool:
    """Indentation is not kept, as a long list of items would have a piece for each."""
    element.has_text |= bool(text.strip(" \t\r\n"))
    is_layout = element.has_elements and not element.has_text
    if not is_layout:
        element.pieces.append(text)
    return not is_layout


def _indexed(steps: Steps) -> list[tuple[str, int | None]]:
    """Each name, with the index that follows it."""
    following = (step if isinstance(step, int) else None for step in (*steps[1:], ""))
    return [(s, n) for s, n in zip(steps, following, strict=False) if isinstance(s, str)]
