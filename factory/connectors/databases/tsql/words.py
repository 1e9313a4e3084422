"""T-SQL text as words, and a reader that walks along them."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from factory.connectors.databases.errors import SqlError
from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql.errors import syntax_error

GO = "\nGO"
_WORD = re.compile(
    r"""(?P<string>N?'[^']*(?:''[^']*)*')
    | (?P<quoted>\[[^\]]*(?:\]\][^\]]*)*\] | "[^"]*(?:""[^"]*)*")
    | (?P<binary>0x[0-9a-f]*)
    | (?P<money>[$£€¥](?:[0-9]+\.?[0-9]*|\.[0-9]+))
    | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?)
    | (?P<variable>@[\w@#$]*)
    | (?P<name>[\w#$][\w@#$]*)
    | (?P<mark>[-+*/%&|^<>!]= | <> | ![<>] | :: | [^'"\[])""",
    re.VERBOSE | re.IGNORECASE,
)
_GAP = re.compile(r"(?:[\s\ufeff]+|--[^\r\n]*)*")
_COMMENT_MARK = re.compile(r"/\*|\*/")
_REST_OF_GO = re.compile(r"[ \t;]*(?:[0-9]+[ \t]*)?(?:[\r\n]|--|/\*|\Z)")


class Word(NamedTuple):
    kind: str  # a group of `_WORD`
    key: str  # a keyword in upper case, or a mark. Nothing else has one.
    text: str
    gap: str = " "  # the spaces and comments before it
    line: int = 0

    @property
    def value(self) -> str:
        """Without its quotes."""
        if self.kind not in ("string", "quoted"):
            return self.text
        closing = self.text[-1]
        return self.text.lstrip("Nn")[1:-1].replace(closing * 2, closing)


Words = tuple[Word, ...]


@lru_cache(maxsize=256)
def words_of(sql: str) -> Words:
    if "\0" in sql:
        raise SqlError("SQL cannot hold a null character.")
    return tuple(_words(sql))


def _words(sql: str) -> Iterator[Word]:
    end, line, previous = 0, 1, ""
    while (start := _after_gap(sql, end)) < len(sql):
        gap = sql[end:start]
        line += gap.count("\n")
        if not (found := _WORD.match(sql, start)):
            raise _never_closed(sql, start)
        kind, text = str(found.lastgroup), found[0]
        key = text.upper() if kind == "mark" or (kind == "name" and previous != ".") else ""
        if key == "GO" and (not end or "\n" in gap) and _REST_OF_GO.match(sql, found.end()):
            key = GO
        yield Word(kind, key, text, gap, line)
        end, line, previous = found.end(), line + text.count("\n"), key


def _after_gap(sql: str, at: int) -> int:
    """Comments nest."""
    while sql.startswith("/*", at := _GAP.match(sql, at).end()):  # type: ignore[union-attr]
        depth = 0
        for mark in _COMMENT_MARK.finditer(sql, at):
            if not (depth := depth + (1 if mark[0] == "/*" else -1)):
                break
        if depth:
            raise _never_closed(sql, at)
        at = mark.end()
    return at


def _never_closed(sql: str, start: int) -> SqlError:
    shown = " ".join(sql[start : start + 60].split())
    error = SqlError(f"A quote or a comment is never closed, from: {shown}")
    error.line = sql.count("\n", 0, start) + 1
    return error


def text_of(words: Words) -> str:
    return "".join(word.gap + word.text for word in words)[len(words[0].gap) if words else 0 :]


def joined(*parts: str | Words) -> Words:
    """Words put together with SQL of our own."""
    found: list[Word] = []
    for part in parts:
        if words := words_of(part) if isinstance(part, str) else part:
            found += [words[0]._replace(gap=" "), *words[1:]]
    return tuple(found)


def items(words: Words) -> list[Words]:
    """Between the commas that are outside brackets."""
    reader, found = Reader(words), []
    while not reader.is_done:
        found.append(reader.until({","}))
        reader.take(",")
    return found


class Reader:
    def __init__(self, words: Words) -> None:
        self.words = words
        self.at = 0

    @property
    def is_done(self) -> bool:
        return self.at >= len(self.words)

    @property
    def kind(self) -> str:
        return "" if self.is_done else self.words[self.at].kind

    def peek(self, ahead: int = 0) -> str | None:
        position = self.at + ahead
        return self.words[position].key if position < len(self.words) else None

    def take(self, phrase: str) -> bool:
        keys = phrase.split(" ")
        found = all(self.peek(n) == key for n, key in enumerate(keys))
        self.at += len(keys) * found
        return found

    def choice(self, *phrases: str) -> str:
        return next((phrase for phrase in phrases if self.take(phrase)), "")

    def expect(self, *phrases: str) -> str:
        if found := self.choice(*phrases):
            return found
        raise self.unexpected()

    def unexpected(self) -> SqlError:
        if not self.words:
            return syntax_error("a part that is missing")
        word = self.words[min(self.at, len(self.words) - 1)]
        error = syntax_error(f"'{word.text[:60]}'")
        error.line = word.line
        return error

    def word(self, *kinds: str) -> Word:
        if self.is_done or (kinds and self.kind not in kinds):
            raise self.unexpected()
        self.at += 1
        return self.words[self.at - 1]

    def identifier(self) -> str:
        return self.word("name", "quoted").value

    def variable(self) -> str:
        return self.word("variable").text

    def integer(self) -> int:
        sign = -1 if self.choice("-", "+") == "-" else 1
        if self.kind != "number" or not self.words[self.at].text.isdecimal():
            raise self.unexpected()
        return sign * int(self.word().text)

    def name(self) -> Name:
        parts = [self.identifier()]
        while self.take("."):
            parts.append("" if self.peek() == "." else self.identifier())
        return Name.from_parts(parts)

    def until(self, keys: Collection[str]) -> Words:
        """Up to the first of these that is outside brackets and CASE, or to the end."""
        start, depth = self.at, 0
        while (key := self.peek()) is not None and (depth or key not in keys):
            depth += (key in ("(", "CASE")) - (depth > 0 and key in (")", "END"))
            self.at += 1
        return self.words[start : self.at]

    def bracketed(self) -> Words:
        self.expect("(")
        inside = self.until({")"})
        self.expect(")")
        return inside

    def names(self) -> list[str]:
        """Columns in brackets. Their order in an index makes no difference here."""
        return [Reader(item).identifier() for item in items(self.bracketed())]

    def rest(self) -> Words:
        return self.until(())

    def end(self) -> None:
        if not self.is_done:
            raise self.unexpected()
