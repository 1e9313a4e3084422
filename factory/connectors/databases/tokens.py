"""SQL text as tokens, so that nothing inside a string or a comment is taken for code."""

from functools import cache

from sqlglot import Dialect, TokenError, TokenType
from sqlglot.tokenizer_core import Token
from sqlglot.tokens import Tokenizer

from factory.connectors.databases.errors import SqlError


@cache
def _tokenizer(dialect: str) -> type[Tokenizer]:
    # sqlglot would swallow whatever follows PRINT, CALL and the like into one string.
    return type("Plain", (Dialect.get_or_raise(dialect).tokenizer_class,), {"COMMANDS": set()})


def tokenize(sql: str, dialect: str) -> list[Token]:
    if "\0" in sql:
        raise SqlError("SQL cannot hold a null character.")
    try:
        return _tokenizer(dialect)(dialect).tokenize(sql)
    except TokenError:
        shown = " ".join(sql.split())[:200]
        raise SqlError(f"A quote or a comment is never closed in: {shown}") from None


def without_ending(tokens: list[Token]) -> list[Token]:
    """Without the semicolons at the end."""
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        tokens.pop()
    return tokens
