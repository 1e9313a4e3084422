"""JSONPath as Data Factory's rules spell it. Nothing in a path is run as code."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jsonpath import JSONPathEnvironment

# Outside brackets, Data Factory takes any characters for a name, and a dot before a bracket.
_STEP = re.compile(
    r"""(?P<dots>\.{0,2})(?:
        (?P<bracket>\[(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\[[^\[\]]*\]|[^\[\]'"])*\]|\*)
        | (?P<name>(?:@odata\.)?[^.\[\]]+)
    )""",
    re.VERBOSE,
)


class InvalidPath(Exception):
    pass


def finder(path: str) -> Callable[[Any], Iterator[Any]]:
    """Gives the values that `path` finds in a document. Both may raise InvalidPath."""
    from jsonpath import JSONPathError

    steps = path[1:] if path.startswith("$") else f".{path}"
    try:
        compiled = _environment().compile("$" + _STEP.sub(_standard, steps))
    except JSONPathError as error:
        raise InvalidPath(error.message) from None

    def find(document: Any) -> Iterator[Any]:
        # The library would parse a document that is text.
        given = json.dumps(document) if isinstance(document, str) else document
        try:
            yield from (match.obj for match in compiled.finditer(given))
        except JSONPathError as error:
            raise InvalidPath(error.message) from None

    return find


def _standard(step: re.Match[str]) -> str:
    if step["name"] and (not step["dots"] or step["name"].endswith(")")):
        raise InvalidPath(f"'{step['name']}' is not a name")
    bracket = step["bracket"] or f"[{json.dumps(step['name'])}]"
    return (".." if step["dots"] == ".." else "") + ("[*]" if bracket == "*" else bracket)


@cache
def _environment() -> "JSONPathEnvironment":
    from jsonpath import JSONPathEnvironment

    class AnyCase(JSONPathEnvironment):
        def getitem(self, obj: Any, key: Any) -> Any:
            if isinstance(obj, Mapping) and isinstance(key, str) and key not in obj:
                key = next((each for each in obj if each.casefold() == key.casefold()), key)
            return obj[key]

    return AnyCase()
