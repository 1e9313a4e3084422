"""One statement as sqlglot's tree."""

from functools import cache, lru_cache

from sqlglot import Dialect, ParseError, exp
from sqlglot.parser import Parser

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tokens import tokenize

DATE_FUNCTIONS = {"DATEADD", "DATEDIFF", "DATEDIFF_BIG", "DATEPART", "DAY", "MONTH", "YEAR"}


@cache
def _parser(written_in: str) -> type[Parser]:
    """Leaves as plain calls the functions that we translate ourselves."""
    base = Dialect.get_or_raise(written_in).parser_class
    tables = ("FUNCTIONS", "FUNCTION_PARSERS") if written_in == "tsql" else ()
    kept = {
        key: {k: v for k, v in getattr(base, key).items() if k not in DATE_FUNCTIONS}
        for key in tables
    }
    # Otherwise it logs a warning, and passes on what it did not understand.
    return type("Strict", (base,), kept | {"_warn_unsupported": lambda self: self.raise_error("")})


@lru_cache(maxsize=256)
def parse(text: str, written_in: str) -> exp.Expr:
    try:
        [tree] = _parser(written_in)(dialect=written_in).parse(tokenize(text, written_in), text)
    except (ParseError, ValueError) as error:
        near = error.errors[0].get("highlight") if getattr(error, "errors", None) else ""  # type: ignore[union-attr]
        raise Untranslatable(f"the syntax near '{near}'" if near else "the syntax") from None
    assert tree
    return tree
