"""The SQL that reads a window's rows, and that empties a table."""

from factory.authoring.copy_data.answers import Answers
from factory.authoring.copy_data.templates import Code, Part, doubled, quoted

WINDOW_START, WINDOW_END, IS_FIRST = "windowStart", "windowEnd", "isFirstWindow"


def parameter(name: str) -> str:
    return f"pipeline().parameters.{name}"


def window_query(answers: Answers, schema: Part, table: Part, column: Part) -> list[Part]:
    """A window has its start and not its end, so each moment lies in exactly one."""
    dialect = answers.source.dialect
    date, start = quoted(dialect, column), _moment(dialect, WINDOW_START)
    query = ["SELECT * FROM ", *quoted(dialect, schema, table), "\nWHERE ("]
    query += [*date, " >= ", *start, " AND ", *date, " < ", *_moment(dialect, WINDOW_END), ")"]
    if answers.with_older:
        is_first = Code(f"if({parameter(IS_FIRST)}, '1 = 1', '1 = 0')")
        undated = [] if answers.upserts else [" OR ", *date, " IS NULL"]
        query += ["\n  OR (", is_first, " AND (", *date, " < ", *start, *undated, "))"]
    if answers.upserts:  # which can take them in every window, and double none
        query += ["\n  OR ", *date, " IS NULL"]
    return query


def _moment(dialect: str, name: str) -> list[Part]:
    # Without the T, SQL Server reads the day and month by the login's language.
    pattern = "yyyy-MM-ddTHH:mm:ss" if dialect == "tsql" else "yyyy-MM-dd HH:mm:ss"
    opening = "'" if dialect == "tsql" else "TIMESTAMP '"
    return [opening, Code(f"formatDateTime({parameter(name)}, '{pattern}')"), "'"]


def emptying(dialect: str, schema: Part, table: Part) -> list[Part]:
    """It runs before the table is created. TRUNCATE would not be undone everywhere."""
    name = quoted(dialect, schema, table)
    if dialect != "tsql":
        return ["DELETE FROM ", *name]
    as_text = [doubled(part, "'") for part in name]
    return ["IF OBJECT_ID(N'", *as_text, "') IS NOT NULL\n  DELETE FROM ", *name]
