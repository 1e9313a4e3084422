"""What the builder says under the text: its value, why it has none, or its fault."""

import json
from dataclasses import dataclass, field
from typing import Any

from factory.definitions.secrets import MASK
from factory.expressions import ExpressionError, azure_warnings, is_expression, type_name
from factory.expressions.errors import quote
from factory.expressions.limits import Deadline
from factory.expressions.preview import BLANK, Unknown, gap_in, preview
from factory.fields import storable
from runs.views.expressions.places import Place

MAX_SHOWN = 10_000
AROUND_FAULT = 40


@dataclass
class Result:
    type: str = ""
    text: str = ""
    unknown: str = ""
    error: str = ""
    # The text before the fault, the character at fault, and the text after it.
    excerpt: tuple[str, str, str] | None = None
    position: str = ""
    notes: list[str] = field(default_factory=list)


def result_of(text: str, place: Place) -> Result:
    scope = place.scope
    try:
        value = preview(text, scope)
        if place.is_secure_input and is_expression(text):
            value = Unknown("This activity's input is secure, so its value in a run is not shown.")
        gap = gap_in(value, Deadline(), masks=False)
        result = Result(unknown=gap.why) if gap else Result(type_name(value), _written(value))
    except ExpressionError as error:
        result = _fault(text, error)
    else:
        sketch = getattr(value, "sketch", "")
        result.text = result.text or (_written(sketch) if sketch.replace(BLANK, "") else "")
    notes = {
        "This is plain text. Start it with @, or write @{…} inside it, to compute something.": (
            text and not is_expression(text)
        ),
        f"{MASK} stands for a secret.": MASK in result.text,
        "The clock and random values are those of this moment.": scope.chance.drawn,
    }
    found = [*place.notes, *(note for note, applies in notes.items() if applies)]
    result.notes = list(map(storable, dict.fromkeys([*found, *azure_warnings(text)])))
    result.unknown = storable(result.unknown)
    return result


def _written(value: Any) -> str:
    """Only as much of it as is shown."""
    encoder, text = json.JSONEncoder(indent=2, ensure_ascii=False), ""
    for piece in [value] if isinstance(value, str) else encoder.iterencode(value):
        text += piece
        if len(text) > MAX_SHOWN:
            return storable(f"{text[:MAX_SHOWN]}\n… and more")
    return storable(text)


def _fault(text: str, error: ExpressionError) -> Result:
    found = "" if error.found is None else f" Found {quote(error.found)}."
    result = Result(error=storable(error.reason + found))
    if error.source is not None and error.position is not None:
        start = 1 if text[1:] == error.source else text.find(f"@{{{error.source}}}") + 2
        at = start + error.position
        line, column = text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
        result.position = (
            f"Line {line}, character {column}" if "\n" in text else f"Character {column}"
        )
        before, after = text[max(at - AROUND_FAULT, 0) : at], text[at + 1 : at + AROUND_FAULT]
        result.excerpt = before, text[at : at + 1].strip() or " ", after
    return result
