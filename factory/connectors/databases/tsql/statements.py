"""Cuts a T-SQL script into statements, which need no semicolons between them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from factory.connectors.databases.errors import SqlError
from factory.connectors.databases.tsql.words import GO, Reader, Words, joined, words_of

QUERIES = {"SELECT", "INSERT", "UPDATE", "DELETE", "MERGE"}
PERMISSIONS = {"DENY", "GRANT", "REVOKE"}
STARTERS = QUERIES | PERMISSIONS | {
    "ALTER", "BACKUP", "BEGIN", "BREAK", "BULK", "CHECKPOINT", "CLOSE", "COMMIT", "CONTINUE",
    "CREATE", "DBCC", "DEALLOCATE", "DECLARE", "DROP", "ELSE", "END", "EXEC", "EXECUTE", "FETCH",
    "GOTO", "IF", "KILL", "OPEN", "PRINT", "RAISERROR", "RESTORE", "RETURN", "REVERT", "ROLLBACK",
    "SAVE", "SET", "THROW", "TRUNCATE", "USE", "WAITFOR", "WHILE",
}  # fmt: skip
# Not reserved, so these start a statement only where no other is under way.
OPENERS = {"(", "COPY", "DISABLE", "ENABLE", "RENAME", "WITH"}
# After these a statement cannot be over, as in UNION SELECT.
UNFINISHED = {"AS", "EXCEPT", "FOR", "INTERSECT", "OR", "THEN", "UNION", ","}
# Two words that stay together, although the second could start a statement.
PAIRS = {
    *("ALL SELECT", "ON DELETE", "ON UPDATE", "DELETE SET", "UPDATE SET", "ROW FETCH"),
    *("ROWS FETCH", "WITH EXECUTE", "INNER MERGE", "LEFT MERGE", "OUTER MERGE", "ROW END"),
    *(f"{kind} IF" for kind in ("COLUMN", "CONSTRAINT", "FUNCTION", "INDEX", "PROC", "PROCEDURE")),
    *(f"{kind} IF" for kind in ("ROLE", "SCHEMA", "SEQUENCE", "SYNONYM", "TABLE", "TRIGGER")),
    *("TYPE IF", "USER IF", "VIEW IF"),
}
# Of each of these, one may come inside a statement without starting another.
CLAUSES = {
    "ALTER": {"ALTER", "DROP", "SET"},
    "INSERT": {"SELECT", "EXEC", "EXECUTE"},
    "UPDATE": {"SET"},
}
# These take the rest of their batch.
ROUTINE = re.compile(r"(CREATE|ALTER|CREATE OR ALTER) (PROC|PROCEDURE|FUNCTION|TRIGGER|VIEW)\b")
MAX_NESTING = 100


@dataclass(frozen=True, eq=False)
class Simple:
    head: str  # its first word; for one that starts with WITH, the word after its expressions
    words: Words

    @property
    def line(self) -> int:
        return self.words[0].line if self.words else 0


@dataclass(frozen=True)
class Label:
    name: str


@dataclass(frozen=True)
class Block:
    body: tuple["Statement", ...]


@dataclass(frozen=True)
class If:
    condition: Simple
    then: "Statement"
    otherwise: "Statement"


@dataclass(frozen=True)
class While:
    condition: Simple
    body: "Statement"


@dataclass(frozen=True)
class Try:
    body: Block
    handler: Block


Statement = Simple | Label | Block | If | While | Try


def simple_parts(statement: Statement) -> Iterator[Simple]:
    """As they are written, whichever would run. A condition has the head IF."""
    if isinstance(statement, Simple):
        yield statement
    elif not isinstance(statement, Label):
        for part in statement.body if isinstance(statement, Block) else vars(statement).values():
            yield from simple_parts(part)


@lru_cache(maxsize=64)
def batches(sql: str) -> tuple[Block, ...]:
    return tuple(map(batch, batch_words(sql)))


def batch_words(sql: str) -> Iterator[Words]:
    """The parts between GO lines. `GO 3` gives its part three times."""
    words, start = words_of(sql), 0
    for at, word in enumerate(words):
        if word.key == GO:
            count = next((w.text for w in words[at + 1 : at + 2] if w.line == word.line), "")
            yield from [words[start:at]] * (min(int(count), 10**6) if count.isdecimal() else 1)
            start = at + 1 + count.isdecimal()
    yield words[start:]


def batch(words: Words) -> Block:
    """Its first statement may call a procedure without EXEC."""
    is_call = words and words[0].kind in ("name", "quoted") and not _is_label(words, 0)
    if is_call and words[0].key not in STARTERS | OPENERS:
        words = (joined("EXEC")[0]._replace(line=words[0].line), *joined(words))
    return block(words)


def block(words: Words) -> Block:
    return _Script(words).block(until="")


def _is_label(words: Words, at: int) -> bool:
    return words[at].kind == "name" and [word.key for word in words[at + 1 : at + 2]] == [":"]


class _Script(Reader):
    nesting = 0

    def block(self, until: str) -> Block:
        body = []
        while not (self.take(until) if until else self.is_done):
            if self.is_done:
                raise self._broken(f"The script has a BEGIN without its {until}.")
            if not self.take(";"):
                body.append(self.statement())
        return Block(tuple(body))

    def statement(self) -> Statement:
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            raise self._broken(f"The script nests more than {MAX_NESTING} levels deep.")
        if self.peek() in (None, "END", "ELSE"):
            raise self._broken(
                f"A statement is missing before {self.peek() or 'the end of the script'}."
            )
        statement = self._compound() or self._simple()
        self.nesting -= 1
        while self.take(";"):
            pass
        return statement

    def _broken(self, message: str) -> SqlError:
        error = SqlError(message)
        error.line = self.unexpected().line
        return error

    def _compound(self) -> Statement | None:
        if _is_label(self.words, self.at):
            self.at += 2
            return Label(self.words[self.at - 2].key)
        if self.take("IF"):
            condition, then = self._simple("IF"), self.statement()
            return If(condition, then, self.statement() if self.take("ELSE") else Block(()))
        if self.take("WHILE"):
            return While(self._simple("IF"), self.statement())
        if self.take("BEGIN TRY"):
            body = self.block(until="END TRY")
            self.take(";")
            if not self.take("BEGIN CATCH"):
                raise self._broken("END TRY must be followed by BEGIN CATCH.")
            return Try(body, self.block(until="END CATCH"))
        if self.peek(1) not in ("TRAN", "TRANSACTION", "DISTRIBUTED") and self.take("BEGIN"):
            return self.block(until="END")
        return None

    def _simple(self, head: str = "") -> Simple:
        start, head = self.at, head or self.peek() or ""
        if routine := ROUTINE.match(" ".join(word.key for word in self.words[start : start + 4])):
            return Simple("ROUTINE", self._view() if routine[2] == "VIEW" else self.rest())
        if head in PERMISSIONS:
            self.until({"TO", "FROM"})
        clauses, depth = CLAUSES.get(head, set()), 0
        while (key := self.peek()) is not None and (depth or key != ";"):
            if not depth and self.at > start and self._may_start(key, head):
                if head == "WITH" and key in QUERIES:
                    head, clauses = key, CLAUSES.get(key, set())
                elif key in clauses:
                    clauses = set()
                else:
                    break
            elif self._ends_clauses(key, head, depth):
                clauses = set()
            depth += (key in ("(", "CASE")) - (depth > 0 and key in (")", "END"))
            self.at += 1
        return Simple(head, self.words[start : self.at])

    def _view(self) -> Words:
        start = self.at
        self.until({"AS"})
        self.expect("AS")
        self._simple()
        return self.words[start : self.at]

    def _ends_clauses(self, key: str, head: str, depth: int) -> bool:
        if depth or head == "UPDATE":
            return key == "STATISTICS"
        ends_alter = key in ("ADD", "CHECK", "NOCHECK", "REBUILD", "DISABLE", "ENABLE", "TRANSFER")
        return key == "VALUES" or ends_alter or (key, self.peek(1)) == ("(", "SELECT")

    def _may_start(self, key: str, head: str) -> bool:
        previous = self.words[self.at - 1].key
        if (head, previous) == ("SET", "ON"):
            return True
        is_own_set = f"{previous} {key}" == "UPDATE SET" and head == "DECLARE"  # FOR UPDATE
        if (previous in UNFINISHED or f"{previous} {key}" in PAIRS) and not is_own_set:
            return False
        if key == "WITH":
            return head != "WITH" and self._starts_expression()
        if key == "UPDATE" and self.peek(1) == "(":  # a trigger's test
            return False
        is_switch = key in ("DISABLE", "ENABLE") and self.peek(1) == "TRIGGER" and head != "ALTER"
        return key in STARTERS or is_switch or _is_label(self.words, self.at)

    def _starts_expression(self) -> bool:
        ahead = Reader(self.words[self.at + 2 : self.at + 500])
        if ahead.peek() == "(":
            ahead.at += 1
            ahead.until({")"})
            ahead.at += 1
        return ahead.take("AS (")
