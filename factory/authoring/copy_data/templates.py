"""Text with expressions in it, in which a name never turns into an expression or into SQL."""

import re
from dataclasses import dataclass
from typing import Any

from factory.definitions.base import Json


@dataclass(frozen=True)
class Code:
    """An expression, without its @."""

    text: str


Part = str | Code
_QUOTES = {"tsql": ("[", "]"), "mysql": ("`", "`")}


def expression(text: str) -> Json:
    return {"value": text, "type": "Expression"}


def value(*parts: Part) -> Any:
    """The JSON that evaluates to these parts, one after the other."""
    if len(parts) == 1 and isinstance(parts[0], Code):
        return expression(f"@{parts[0].text}")
    if all(isinstance(part, str) for part in parts):
        text = "".join(map(str, parts))
        if not re.search(r"^@|@\{", text):
            return text
    return expression("".join(map(_interpolated, parts)))


def _interpolated(part: Part) -> str:
    # What @@ means depends on what stands beside it. This has one meaning.
    return f"@{{{part.text}}}" if isinstance(part, Code) else part.replace("@", "@{'@'}")


def doubled(part: Part, mark: str) -> Part:
    if isinstance(part, str):
        return part.replace(mark, mark * 2)
    spelled = mark.replace("'", "''")
    return Code(f"replace({part.text}, '{spelled}', '{spelled * 2}')")


def quoted(dialect: str, *names: Part) -> list[Part]:
    """A column's name, or a schema's and a table's, as that SQL quotes them."""
    opening, closing = _QUOTES.get(dialect, ('"', '"'))
    parts: list[Part] = []
    for name in filter(None, names):
        parts += [".", opening, doubled(name, closing), closing]
    return parts[1:]
