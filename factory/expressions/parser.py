"""The grammar of one expression, and what to say when a text does not follow it."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from .errors import ExpressionError
from .limits import MAX_LENGTH
from .nodes import Access, Call, Literal, Node
from .values import checked

if TYPE_CHECKING:
    from lark import Lark

GRAMMAR = r"""
?expression: STRING                                      -> string
           | NUMBER                                      -> number
           | chain

?chain: NAME "(" _arguments? ")"                         -> call
      | NAME                                             -> keyword
      | BRACKET _arguments? "]"                          -> array
      | chain [OPTIONAL] "." NAME                        -> member
      | chain [OPTIONAL] BRACKET expression "]"          -> index

_arguments: expression ("," expression)*

BRACKET: "["
OPTIONAL: "?"
NAME: /(?!\d)[\w$]+/
STRING: /'[^']*(''[^']*)*'/
NUMBER: /[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?/

%ignore /\s+/
"""

KEYWORDS = {"true": True, "false": False, "null": None}

EXPECTED_AFTER = dict.fromkeys(["", "(", "[", ","], "a value") | {".": "a name", "?": "'.' or '['"}

HINTS = {
    '"': "Strings take single quotes.",
    "\u2018\u2019\u201c\u201d": "Strings take straight single quotes, not curly ones.",
    "'": "Close each string with a quote, and write a quote inside one twice.",
    "@": "Only the start of an expression takes an @.",
    "-": "Subtract with sub(), and write a name that has a hyphen as ['a-b'].",
    "+*/%=<>!&|": "There are no operators: use functions such as add(), concat() and equals().",
    "{": "There are no object literals: use json('{...}').",
}


class Builder:
    """Makes a node of each rule as lark reduces it, so nothing recurses while parsing."""

    def string(self, parts: list[Any]) -> Node:
        (token,) = parts
        return Literal(token.start_pos, token[1:-1].replace("''", "'"))

    def number(self, parts: list[Any]) -> Node:
        (token,) = parts
        digits = token.lstrip("+-")
        try:
            value = checked(int(token) if digits.isdigit() else float(token))
        except (ExpressionError, ValueError):
            reason = "The number does not fit in 64 bits."
            raise ExpressionError(reason, position=token.start_pos) from None
        node = Literal(token.start_pos, value)
        if digits.startswith("."):
            node.extension = f"Azure needs a digit before the point: write 0{digits}."
        return node

    def keyword(self, parts: list[Any]) -> Node:
        (token,) = parts
        if token.lower() not in KEYWORDS:
            reason = (
                f"A bare name is not a value: write {token}() for a call or '{token}' for text."
            )
            raise ExpressionError(reason, position=token.start_pos)
        return Literal(token.start_pos, KEYWORDS[token.lower()])

    def call(self, parts: list[Any]) -> Node:
        name, *arguments = parts
        return Call(name.start_pos, str(name), arguments)

    def array(self, parts: list[Any]) -> Node:
        bracket, *items = parts
        start = bracket.start_pos
        if items:
            node = Call(start, "createArray", items)
        else:
            node = Call(start, "json", [Literal(start, "[]")])
        node.extension = "Azure has no array literals: use createArray(), or json('[]')."
        return node

    def member(self, parts: list[Any]) -> Node:
        target, optional, name = parts
        key = Literal(name.start_pos, str(name))
        return _access(name.start_pos, target, key, optional)

    def index(self, parts: list[Any]) -> Node:
        target, optional, bracket, key = parts
        return _access(bracket.start_pos, target, key, optional)


def _access(position: int, target: Node, key: Node, question_mark: str | None) -> Node:
    # The grammar lets a name start a chain only so that a forgotten () can be explained.
    if isinstance(target, Literal):
        raise ExpressionError("Only the result of a call has properties.", position=position)
    return Access(position, target, key, optional=bool(question_mark))


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(GRAMMAR, start="expression", parser="lalr", transformer=Builder())


@lru_cache(maxsize=2048)
def parse(source: str) -> Node:
    """Parse an expression that has lost its leading @ or its @{ and }."""
    from lark import UnexpectedInput

    if len(source) > MAX_LENGTH:
        raise ExpressionError(
            f"The expression has {len(source):,} characters; the limit is {MAX_LENGTH:,}."
        )
    try:
        node: Any = _parser().parse(source)
    except UnexpectedInput as unexpected:
        error = _explain(unexpected, source)
        error.source = source
        raise error from None
    except ExpressionError as error:
        error.source = source
        raise
    assert isinstance(node, Node)
    return node


def _explain(unexpected: Any, source: str) -> ExpressionError:
    at_end = hasattr(unexpected, "token") and unexpected.token.type == "$END"
    position = len(source) if at_end else unexpected.pos_in_stream
    expected = _expected(source[:position])
    if at_end:
        reason = f"The expression ends too soon: expected {expected}."
        return ExpressionError(reason, position=position)
    character = source[position]
    hint = next((f" {hint}" for marks, hint in HINTS.items() if character in marks), "")
    return ExpressionError(f"Expected {expected}, not {character!r}.{hint}", position=position)


def _expected(prefix: str) -> str:
    """What can follow this much. LALR's own answer merges all the places where values occur."""
    last = prefix.rstrip()[-1:]
    if last in EXPECTED_AFTER:
        return EXPECTED_AFTER[last]
    opened = []
    for character in "".join(prefix.split("'")[::2]):
        if character in "([":
            opened.append(character)
        elif character in ")]":
            opened.pop()
    if not opened:
        return "the end"
    return "',' or ')'" if opened[-1] == "(" else "']'"
