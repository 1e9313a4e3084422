"""Expressions that sqlglot would carry over word for word, although their meaning differs."""

from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

from sqlglot import ErrorLevel, exp

from factory.connectors.databases import types, values
from factory.connectors.databases.errors import BadData, Untranslatable
from factory.connectors.databases.session import Session
from factory.connectors.databases.translation import builtins, dates
from factory.connectors.databases.translation.inference import declared, function_name
from factory.connectors.databases.types import MOMENTS, UNDECLARED
from factory.connectors.rows.base import Column
from factory.connectors.rows.types import IN_MICROSECONDS
from factory.expressions.strptime import to_strptime

EQUALITIES = (exp.EQ, exp.NEQ, exp.In)
COMPARISONS = (*EQUALITIES, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
NOW = {
    "mysql": "UTC_TIMESTAMP(3)",
    "postgres": "CAST(statement_timestamp() AS TIMESTAMP)",
    "sqlite": "strftime('%Y-%m-%d %H:%M:%f', 'now')",
}
LAST_IDENTITY = {
    "mysql": "LAST_INSERT_ID()",
    "postgres": "lastval()",
    "sqlite": "last_insert_rowid()",
}
MYSQL_CASTS = {"BLOB": "BINARY", "BOOLEAN": "SIGNED", "UUID": "CHAR", "VARCHAR": "CHAR"}


def type_of(node: exp.Expr) -> str:
    return str(node.meta.get("type", UNDECLARED))


def assigned(value: exp.Expr, column: Column | None) -> exp.Expr:
    """Marks a value as going into a column."""
    marked = exp.Paren(this=value)
    marked.meta["column"] = column
    return marked


# What sqlglot makes of Oracle's TIMESTAMP '2027-03-26 06:00:00'.
_ORACLE_LITERAL = "%Y-%m-%d %H:%M:%S.%f"


class Rewriter:
    """Works from the leaves up, on nodes whose types have been inferred."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.dialect = session.dialect
        self.from_tsql = session.written_in == "tsql"

    def sql(self, node: exp.Expr) -> str:
        return node.sql(self.dialect, unsupported_level=ErrorLevel.RAISE, comments=False)

    def declared(self, column: Column) -> str:
        """A server rounds a time to the digits that its type has."""
        sql = self.session.declare(column)
        is_timed = self.dialect != "sqlite" and sql.startswith(("TIME", "DATETIME"))
        if not is_timed or column.digits is None:
            return sql
        return f"{sql.removesuffix('(6)')}({min(column.digits, 6)})"

    def rewrite(self, node: exp.Expr) -> exp.Expr | str | None:
        """A replacement, as a node or as the target's own SQL. None keeps the node."""
        match node:
            case exp.Paren() if node.meta.get("column"):
                return self._assignment(node.this, node.meta["column"])
            case exp.Cast() | exp.Convert():
                return self._cast(node)
            case exp.Add() | exp.Sub() | exp.Div():
                return self._arithmetic(node)
            case exp.Avg() if self.from_tsql and type_of(node) in types.INTEGERS:
                return None if isinstance(node.parent, exp.Window) else self._whole(self.sql(node))
            case exp.Like() if self.from_tsql:
                self._like(node)
            case exp.GroupConcat() if self.dialect == "sqlite":
                return self._ordered_join(node)
            case (
                exp.Max() | exp.Min() | exp.Greatest() | exp.Least() | exp.Nullif() | exp.Ordered()
            ):
                node.set("this", self._by_instant(node.this))
            case exp.Func() if not isinstance(node, exp.Binary):
                return self._function(node)
            case _ if isinstance(node, COMPARISONS):
                self._comparison(node)
        return None

    def _by_instant(self, node: exp.Expr) -> exp.Expr:
        """SQLite keeps a time with an offset as text, which does not sort in order of time."""
        if self.dialect != "sqlite" or type_of(node) != types.DATETIMEOFFSET:
            return node
        return exp.Var(this=f"{self.sql(node)} COLLATE instant")

    def constant(self, value: Any, type_name: str) -> exp.Expr:
        node: exp.Expr
        if isinstance(value, datetime | values.Ticks) and self.dialect != "sqlite":
            value = values.convert(
                value, IN_MICROSECONDS.get(type_name, type_name).removesuffix("TZ")
            )
        if value is None:
            node = exp.Null()
        elif isinstance(value, str):
            node = exp.Literal.string(value)
        else:
            node = exp.Var(this=self._written(value))
        node.meta["type"] = type_name
        return node

    def _written(self, value: Any) -> str:
        if self.dialect == "sqlite":
            value = values.stored(value)
        match value:
            case bool():
                return str(value).upper()
            case bytes():
                return self.sql(exp.HexString(this=value.hex()))
            case date() | time() if self.dialect == "postgres":
                kind = "timestamp" if hasattr(value, "date") else type(value).__name__
                return f"{kind} '{values.text(value)}'"
            case str() | date() | time():
                return self.sql(exp.Literal.string(values.text(value)))
        digits = repr(value) if isinstance(value, float) else values.text(values.number(value))
        return f"({digits})" if digits.startswith("-") else digits

    def folded(self, node: exp.Expr, type_name: str) -> exp.Expr | None:
        """A literal, converted now. Raises BadData if it cannot be."""
        if isinstance(node, exp.Neg) and node.is_number:
            written: Any = -values.number(node.this.name)
        elif isinstance(node, exp.Literal):
            written = node.name if node.is_string else values.number(node.name)
        else:
            return None
        if type_name in MOMENTS and not isinstance(written, str):
            written = float(written)
        return self.constant(values.convert(written, type_name), type_name)

    def _assignment(self, value: exp.Expr, column: Column) -> exp.Expr | str:
        if column.type == UNDECLARED or (
            isinstance(value, exp.Column) and value.name.upper() == "DEFAULT"
        ):
            return value
        with suppress(BadData):  # the database then fails on it, if the statement gets that far
            value = self.folded(value, column.type) or value
        if self.dialect == "sqlite":
            return self._call(
                "tsql_assign",
                value,
                column.type,
                column.length,
                column.name,
            )
        if self.dialect == "postgres" and column.type != "VARCHAR":
            return self._cast_on_server(value, column)
        return value

    def _cast(self, node: exp.Cast | exp.Convert) -> exp.Expr | str | None:
        is_convert = isinstance(node, exp.Convert)
        value, kind = (node.expression, node.this) if is_convert else (node.this, node.args["to"])
        column, style = declared("", kind, self.session.written_in), node.args.get("style")
        trying = isinstance(node, exp.TryCast) or node.args.get("safe")
        if style and column.type == "VARCHAR" and type_of(value) == "VARCHAR":
            style = None
        if self.dialect == "sqlite":
            if type_of(value).startswith("DECIMAL") or value.is_number:
                value = self.folded(value, type_of(value)) or value
            if (size := types.decimal_size(type_of(value))) and column.type == "VARCHAR":
                value = exp.Var(this=self._call("format", value, f"F{size[1]}"))
            function = "tsql_try_cast" if trying else "tsql_cast"
            return self._call(function, value, column.type, column.length, style)
        if trying:
            raise Untranslatable("TRY_CAST or TRY_CONVERT for this database")
        if style and column.type in (*MOMENTS, "VARCHAR"):
            value = self._styled(value, style, writing=column.type == "VARCHAR")
        if column.type in MOMENTS:
            value = self.folded(value, column.type) or value
        return self._cast_on_server(value, column)

    def _styled(self, value: exp.Expr, style: exp.Expr, *, writing: bool) -> exp.Expr:
        """A time as text in one of CONVERT's styles, or the other way round."""
        number = int(style.name) if style.is_int else None
        if number not in builtins.STYLES:
            raise Untranslatable(f"CONVERT's style {style.sql()}")
        layout = builtins.STYLES[number]
        pattern = to_strptime(layout.replace("T", " ").replace("F", "f").replace("fff", "f" * 6))
        if not writing:
            is_day_first = number in builtins.DAY_FIRST_STYLES
            read = exp.StrToTime(this=value, format=exp.Literal.string(pattern))
            return read if is_day_first else value
        written = exp.TimeToStr(this=value, format=exp.Literal.string(pattern))
        text = f"LEFT({self.sql(written)}, {len(layout)})"
        if "T" in layout:
            text = f"REPLACE(REPLACE({text}, ' ', 'T'), '.000', '')"
        return exp.Var(this=text)

    def _cast_on_server(self, value: exp.Expr, column: Column) -> str:
        sql, target = self.sql(value), self.declared(column)
        if column.type in types.INTEGERS and types.is_fractional(type_of(value)):
            return self._whole(sql)
        if self.dialect == "mysql":
            target = (
                "SIGNED" if column.type in types.INTEGERS else MYSQL_CASTS.get(column.type, target)
            )
            target += f"({column.length})" if column.length else ""
        elif "BOOLEAN" in (column.type, type_of(value)) and column.type != type_of(value):
            sql = sql if type_of(value) in ("VARCHAR", UNDECLARED) else f"CAST({sql} AS INT)"
        return f"CAST({sql} AS {target})"

    def _whole(self, sql: str) -> str:
        templates = {
            "mysql": "CAST(TRUNCATE({}, 0) AS SIGNED)",
            "postgres": "CAST(TRUNC({}) AS BIGINT)",
        }
        return templates[self.dialect].format(sql)

    def _arithmetic(self, node: exp.Add | exp.Sub | exp.Div) -> exp.Expr | str | None:
        if isinstance(node, exp.Div):
            return self._quotient(node)
        return self._sum(node) if self.from_tsql else None

    def _sum(self, node: exp.Add | exp.Sub) -> exp.Expr | str | None:
        left, right = node.left, node.right
        if type_of(left) in MOMENTS and types.is_number(type_of(right)):
            seconds = f"{'-' * isinstance(node, exp.Sub)}({self.sql(right)}) * 86400"
            return dates.add(self.dialect, "second", seconds, self.sql(left))
        if type_of(node) in MOMENTS:
            raise Untranslatable("this arithmetic on dates; DATEADD and DATEDIFF work")
        if isinstance(node, exp.Sub) or all(
            types.is_number(type_of(each)) for each in (left, right)
        ):
            return None
        return exp.DPipe(this=left, expression=right) if type_of(node) == "VARCHAR" else None

    def _quotient(self, node: exp.Div) -> exp.Expr | str | None:
        # `typed` is sqlglot's mark for a dialect in which 7 / 2 is 3.
        whole = node.args.get("typed") and not types.is_fractional(type_of(node))
        if self.dialect == "sqlite":
            return self._call("tsql_divide", node.left, node.right, int(not whole))
        if self.dialect == "mysql" and whole and type_of(node) in types.INTEGERS:
            return f"({self.sql(node.left)} DIV {self.sql(node.right)})"
        return None

    def _like(self, node: exp.Like) -> None:
        pattern = node.expression
        has_set = any("[" in each.name for each in pattern.find_all(exp.Literal, exp.Var))
        if has_set:
            raise Untranslatable("a LIKE pattern with [ ] here")

    def _comparison(self, node: exp.Expr) -> None:
        if node.arg_key == "expressions" and isinstance(node.parent, exp.Update):
            return  # an assignment
        others = (node.args.get(key) for key in ("expression", "low", "high"))
        operands = [node.this, *filter(None, others), *node.expressions]
        kinds = {type_of(each) for each in operands}
        is_join = len(kinds) == 1 and all(isinstance(each, exp.Column) for each in operands)
        if is_join and kinds != {types.DATETIMEOFFSET}:
            return  # a join, which must keep its index
        for operand in operands:
            if replacement := self._comparable(operand, kinds, isinstance(node, EQUALITIES)):
                operand.replace(
                    exp.Var(this=replacement) if isinstance(replacement, str) else replacement
                )

    def _comparable(self, node: exp.Expr, kinds: set[str], equality: bool) -> exp.Expr | str | None:
        in_sqlite = self.dialect == "sqlite"
        if kinds & set(MOMENTS):
            if folded := self.folded(node, types.DATETIME2):
                return folded
            is_list = isinstance(node.parent, exp.In) and node.parent.args.get("query")
            if in_sqlite and not is_list:
                return self._call("tsql_cast", node, types.DATETIME2, None, None)
            return self._by_instant(node) if type_of(node) == types.DATETIMEOFFSET else None
        if in_sqlite and kinds & {"TIME", types.TIME7}:
            return self.folded(node, types.TIME7)
        if "BOOLEAN" in kinds and node.name.lower() in ("0", "1", "true", "false"):
            return self.folded(node, "BOOLEAN")
        if in_sqlite and any(map(types.outgrows_floats, kinds)):
            return self._comparable_decimal(node, equality)
        return None

    def _comparable_decimal(self, node: exp.Expr, equality: bool) -> exp.Expr | str | None:
        """Long decimals are kept as bytes: equal ones match as they are, but they do not sort."""
        if equality:
            return self.folded(node, types.ANY_DECIMAL)
        return f"CAST({self.sql(node)} AS NUMERIC)"

    def _function(self, node: exp.Func) -> exp.Expr | str | None:
        match function_name(node), node.expressions:
            case (
                "CURRENT_TIMESTAMP" | "GETUTCDATE" | "SYSUTCDATETIME" | "CURRENT_TIMESTAMP_L_T_Z",
                _,
            ):
                return NOW[self.dialect]
            case "STR_TO_TIME", _ if node.this.is_string and node.text("format") == _ORACLE_LITERAL:
                return self._cast(exp.cast(node.this, "timestamp"))
            case "SCOPE_IDENTITY", _:
                return LAST_IDENTITY[self.dialect]
            case "LEFT" | "RIGHT" as name, arguments if self.dialect == "sqlite":
                return self._call(
                    f"tsql_{name.lower()}", *(arguments or [node.this, node.expression])
                )
            case "LENGTH", _ if self.from_tsql:
                return f"CHAR_LENGTH(RTRIM({self.sql(node.this)}))"
        return self._date_function(node) if isinstance(node, exp.Anonymous) else None

    def _date_function(self, node: exp.Anonymous) -> str | None:
        def when(value: exp.Expr) -> str:
            is_zoned = self.dialect == "sqlite" and type_of(value) == types.DATETIMEOFFSET
            if is_zoned and function_name(node).startswith("DATEDIFF"):  # which counts in UTC
                return self._call("tsql_cast", value, "TIMESTAMP", None, None)
            return self.sql(self.folded(value, "TIMESTAMP") or value)

        match function_name(node), node.expressions:
            case "YEAR" | "MONTH" | "DAY" as name, [value]:
                return dates.part(self.dialect, name.lower(), when(value))
            case "DATEPART", [unit, value]:
                return dates.part(self.dialect, _unit(unit), when(value))
            case "DATENAME", [unit, value]:
                return self._call("datename", _unit(unit), value)
            case "DATEDIFF" | "DATEDIFF_BIG", [unit, start, end]:
                return dates.difference(self.dialect, _unit(unit), when(start), when(end))
            case "DATEADD", [unit, amount, value]:
                moved = dates.add(self.dialect, _unit(unit), self.sql(amount), when(value))
                return f"DATE({moved})" if type_of(node) == "DATE" else moved
        return None

    def _ordered_join(self, node: exp.GroupConcat) -> str | None:
        if not isinstance(order := node.this, exp.Order):
            return None
        keys = [
            each
            for key in order.expressions
            for each in (key.this, int(bool(key.args.get("desc"))))
        ]
        return self._call("tsql_string_agg", order.this, node.args.get("separator") or ",", *keys)

    def _call(self, function: str, *arguments: Any) -> str:
        nodes = (each if isinstance(each, exp.Expr) else exp.convert(each) for each in arguments)
        return f"{function}({', '.join(map(self.sql, nodes))})"


def _unit(node: exp.Expr) -> str:
    return dates.unit_of(node.name.strip('`"'))
