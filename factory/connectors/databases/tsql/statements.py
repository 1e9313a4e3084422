"""Cuts a T-SQL script into statements, which need no semicolons between them."""

import re
from dataclasses import dataclass
from functools import lru_cache

from factory.connectors.databases.errors import SqlError
from factory.connectors.databases.tokens import tokenize

QUERIES = {"SELECT", "INSERT", "UPDATE", "DELETE", "MERGE"}
STARTERS = QUERIES | {
    "ALTER", "BEGIN", "BREAK", "COMMIT", "CONTINUE", "CREATE", "DECLARE", "DROP", "ELSE", "END",
    "EXEC", "EXECUTE", "GOTO", "GRANT", "IF", "PRINT", "RAISERROR", "RETURN", "ROLLBACK", "SET",
    "THROW", "TRUNCATE", "USE", "WAITFOR", "WHILE",
}  # fmt: skip
# After these a statement cannot be over, as in UNION SELECT.
UNFINISHED = {"ALL", "AS", "DO", "EXCEPT", "FOR", "GRANT", "INTERSECT", "OR", "THEN", "UNION", ","}
DROPPABLE = {"COLUMN", "INDEX", "PROC", "PROCEDURE", "SCHEMA", "TABLE", "TYPE", "VIEW"}
# The words that may each come once inside a statement without starting another.
CLAUSES = {
    "ALTER": {"ALTER", "DROP", "SET", "DELETE", "UPDATE"},
    "INSERT": {"SELECT", "EXEC", "EXECUTE"},
    "UPDATE": {"SET"},
}
MAX_NESTING = 50


@dataclass(frozen=True)
class Simple:
    head: str  # its first word; for one that starts with WITH, the word after its expressions
    text: str


@dataclass(frozen=True)
class Block:
    body: tuple["Statement", ...]


@dataclass(frozen=True)
class If:
    condition: str
    then: "Statement"
    otherwise: "Statement"


@dataclass(frozen=True)
class While:
    condition: str
    body: "Statement"


@dataclass(frozen=True)
class Try:
    body: Block
    handler: Block


Statement = Simple | Block | If | While | Try


@dataclass(frozen=True)
class Word:
    key: str  # in upper case; a name that only looks like a keyword has none
    text: str  # as written, after a space if anything preceded it


def words_of(sql: str, dialect: str = "tsql") -> list[Word]:
    words, end = [], 0
    for token in tokenize(sql, dialect):
        text = sql[token.start : token.end + 1]
        is_name = token.start > 0 and sql[token.start - 1] in ".@#" and text[0].isalpha()
        before, after = sql[end : token.start], sql[token.end + 1 : token.end + 200]
        is_go = (
            text.upper() == "GO"
            and (not end or "\n" in before)
            and re.match(r"[ \t;]*(\r?\n|--|\Z)", after)
        )
        key = "\nGO" if is_go else "" if is_name else text.upper()
        words.append(Word(key, " " * bool(before) + text))
        end = token.end + 1
    return words


def text_of(words: list[Word]) -> str:
    return "".join(word.text for word in words).strip()


def split(words: list[Word], separator: str) -> list[list[Word]]:
    """At each separator that is outside brackets. Empty parts are left out."""
    parts: list[list[Word]] = [[]]
    depth = 0
    for word in words:
        depth += (word.key == "(") - (word.key == ")")
        if word.key == separator and not depth:
            parts.append([])
        else:
            parts[-1].append(word)
    return [part for part in parts if part]


def items(text: str) -> list[str]:
    return [text_of(part) for part in split(words_of(text), ",")]


@lru_cache(maxsize=64)
def batches(sql: str, dialect: str) -> tuple[Block, ...]:
    """The parts between GO lines. Other dialects have semicolons, and no control flow here."""
    words = words_of(sql, dialect)
    if dialect != "tsql":
        return (Block(tuple(Simple(part[0].key, text_of(part)) for part in split(words, ";"))),)
    return tuple(_Reader(batch).block(until="") for batch in split(words, "\nGO"))


class _Reader:
    def __init__(self, words: list[Word]) -> None:
        self.words = words
        self.at = 0
        self.nesting = 0

    def peek(self, ahead: int = 0) -> str | None:
        position = self.at + ahead
        return self.words[position].key if position < len(self.words) else None

    def take(self, *keys: str) -> bool:
        found = all(self.peek(n) == key for n, key in enumerate(keys))
        self.at += len(keys) * found
        return found

    def block(self, until: str) -> Block:
        body = []
        while not (self.take(*until.split()) if until else self.peek() is None):
            if self.peek() is None:
                raise SqlError(f"The script has a BEGIN without its {until}.")
            if not self.take(";"):
                body.append(self.statement())
        return Block(tuple(body))

    def statement(self) -> Statement:
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            raise SqlError(f"The script nests more than {MAX_NESTING} levels deep.")
        if self.peek() in (None, "END", "ELSE"):
            raise SqlError(
                f"A statement is missing before {self.peek() or 'the end of the script'}."
            )
        statement = self._compound() or self._simple()
        self.nesting -= 1
        while self.take(";"):
            pass
        return statement

    def _compound(self) -> Statement | None:
        if self.take("IF"):
            condition, then = self._simple().text, self.statement()
            return If(condition, then, self.statement() if self.take("ELSE") else Block(()))
        if self.take("WHILE"):
            return While(self._simple().text, self.statement())
        if self.take("BEGIN", "TRY"):
            body = self.block(until="END TRY")
            self.take(";")
            if not self.take("BEGIN", "CATCH"):
                raise SqlError("END TRY must be followed by BEGIN CATCH.")
            return Try(body, self.block(until="END CATCH"))
        if self.peek(1) not in ("TRAN", "TRANSACTION", ";") and self.take("BEGIN"):
            return self.block(until="END")
        return None

    def _simple(self) -> Simple:
        start, head = self.at, self.peek() or ""
        opening = " ".join(word.key for word in self.words[start : start + 4])
        if re.match(r"(CREATE|ALTER|CREATE OR ALTER) PROC(EDURE)?\b", opening):
            self.at = len(self.words)
            return Simple("PROCEDURE", text_of(self.words[start:]))
        clauses, depth = set(CLAUSES.get(head, ())), 0
        while (key := self.peek()) is not None and (depth or key != ";"):
            if not depth and self.at > start and self._may_start(key):
                if head == "WITH" and key in QUERIES:
                    head, clauses = key, set(CLAUSES.get(key, ()))
                elif key in clauses:
                    clauses = clauses - {key} if head == "ALTER" else set()
                else:
                    break
            elif key == "VALUES" and not depth:
                clauses = set()
            depth += (key in ("(", "CASE")) - (depth > 0 and key in (")", "END"))
            self.at += 1
        return Simple(head, text_of(self.words[start : self.at]))

    def _may_start(self, key: str) -> bool:
        previous = self.words[self.at - 1].key
        if previous in UNFINISHED or (previous, key) == ("UPDATE", "SET"):
            return False
        if key == "IF":
            return previous not in DROPPABLE
        if key == "WITH":
            return self.peek(1) != "(" and self.peek(2) in ("AS", "(")
        return key in STARTERS
