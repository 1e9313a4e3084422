"""What may be typed next, as edits of the text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from factory.expressions import ExpressionError
from factory.expressions.cursor import Cursor, locate, quoted, step
from factory.expressions.functions import FUNCTIONS
from factory.expressions.preview import Unknown, preview
from runs.views.expressions import offers
from runs.views.expressions.activity_place import ActivityPlace
from runs.views.expressions.offers import Offer
from runs.views.expressions.places import Place

MAX_CHOICES = 50
# What is left of a name after the cursor, with whatever closes it.
_WORD = re.compile(r"[\w$]*")
_RESTS = {
    "key": re.compile(r"(?:(?:[^'()\[\]]|'')*+')?\s*\]|"),
    "argument": re.compile(r"(?:[^'()]|'')*+'\s*\)|"),
}


@dataclass(frozen=True)
class Completion:
    choices: list[Offer]
    # How much a choice replaces on each side of the cursor, in UTF-16 units as browsers count.
    back: int
    ahead: int
    # What an offer needs around it, to be an expression here.
    around: tuple[str, str]
    signature: list[tuple[str, bool]]


def complete(place: Place, before: str, after: str, *, asked: bool = False) -> Completion:
    """Unless `asked`, nothing is offered where any value at all could follow."""
    cursor, around = locate(before), ("", "")
    if cursor.sort == "text":
        around = ("@{", "}") if (before + after).strip() else ("@", "")
    is_first_word = not after and _WORD.fullmatch(before) and not before[:1].isdigit()
    if is_first_word:
        cursor = Cursor("value", 0, before)
    rest = _RESTS.get(cursor.sort, _WORD).match(after)
    written = before[cursor.start :] + (rest[0] if rest else "")
    wanted = asked or cursor.typed or cursor.sort != "value" or before.endswith(("@", "@{"))
    choices = _matching(_choices(place, cursor), cursor.typed) if wanted else []
    if is_first_word:
        choices = [replace(each, text=f"@{each.text}") for each in choices]
    if cursor.sort == "value" and after[len(written) - len(cursor.typed) :].startswith("("):
        choices = [
            replace(each, text=each.text.partition("(")[0], closing="")
            for each in choices
            if each.label.partition("(")[0].lower() in FUNCTIONS and "(" in each.label
        ]
    if not asked and choices and choices[0].text == written:
        choices = []  # It is complete, so Enter and Tab do what they otherwise do.
    back = _units(before[cursor.start :])
    return Completion(choices, back, _units(written) - back, around, _signature(cursor))


def _units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _choices(place: Place, cursor: Cursor) -> Iterable[Offer]:
    if cursor.sort in ("member", "key"):
        return _members(place, cursor)
    if cursor.sort == "argument" and isinstance(place, ActivityPlace):
        return _names(place, cursor.call.lower())
    if cursor.sort != "value":
        return []
    groups = offers.groups(place, opened=False)
    functions = [replace(each, detail=each.section) for each in groups.pop("Functions")]
    named = [
        replace(each, label=each.text)
        for group in groups.values()
        for each in group
        if not each.text.endswith((").status", ").error.message"))
    ]
    words = [Offer(word, word) for word in ("true", "false", "null")]
    return [*offers.context_functions(place), *named, *functions, *words]


def _names(place: ActivityPlace, function: str) -> list[Offer]:
    if function == "variables":
        types = {name: str(each.type) for name, each in place.variables.items()}
    elif function in ("activity", "actions", "body"):
        types = {node.activity.name: node.activity.type for node in place.readable}
    else:
        return []
    return [Offer(name, f"{quoted(name)})", detail) for name, detail in types.items()]


def _members(place: Place, cursor: Cursor) -> list[Offer]:
    try:
        value = preview(f"@{cursor.target}", place.scope)
    except ExpressionError:
        return []
    if isinstance(value.shape if isinstance(value, Unknown) else value, list):
        first = value.member(0) if isinstance(value, Unknown) else next(iter(value), None)
        inner = offers.members(first).items()
        within = [Offer(f"[0]{step(k)}", f"[0]{step(k)}", offers.sample(x)) for k, x in inner]
        return [Offer("[0]", "[0]", offers.sample(first)), *within]
    return [
        Offer(key, f"[{quoted(key)}]" if cursor.sort == "key" else step(key), offers.sample(each))
        for key, each in offers.members(value).items()
    ]


def _matching(choices: Iterable[Offer], typed: str) -> list[Offer]:
    """First the one that was typed, then those that start so, then those with such a word."""
    wanted, ranked = typed.casefold(), []
    for each in choices:
        label = each.label.casefold()
        name = label.partition("(")[0] if each.closing or label.endswith("?)") else label
        if wanted in name:
            at = name.find(wanted)
            is_word = at == 0 or not name[at - 1].isalnum() or each.label[at : at + 1].isupper()
            if is_word or len(wanted) > 2:
                is_whole = wanted in (label, label.partition("(")[0]) and "." not in each.text[1:]
                ranked.append((not is_whole, at > 0, not is_word, each))
    return [each[-1] for each in sorted(ranked, key=lambda each: each[:-1])][:MAX_CHOICES]


def _signature(cursor: Cursor) -> list[tuple[str, bool]]:
    """Its pieces, and whether each is the argument at the cursor."""
    function = FUNCTIONS.get(cursor.call.lower())
    if function is None or not function.parameters:
        return []
    names = str(function)[len(function.name) + 1 : -1].split(", ")
    at = min(cursor.argument, len(names) - 1) if function.variadic else cursor.argument
    pieces = [(f"{function.name}(", False)]
    for index, name in enumerate(names):
        pieces += [(name, index == at), (")" if index == len(names) - 1 else ", ", False)]
    return pieces
