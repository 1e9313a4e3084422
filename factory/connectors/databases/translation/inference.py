"""The columns and types in a statement. They decide what `+`, `/` and comparisons mean."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from sqlglot import exp

from factory.connectors.databases import types
from factory.connectors.databases.names import spelling
from factory.connectors.databases.session import Table
from factory.connectors.databases.types import ANY_DECIMAL, UNDECLARED
from factory.connectors.rows.base import Column

_RESULTS = {
    "VARCHAR": "CHAR CONCAT CONCAT_WS DATENAME DB_NAME FORMAT GROUP_CONCAT LEFT LOWER NCHAR "
    "QUOTENAME REPEAT REPLACE REPLICATE REVERSE RIGHT SPACE STUFF SUBSTRING TIME_TO_STR "
    "TRANSLATE TRIM UPPER",
    "INTEGER": "CHARINDEX DATEDIFF DATEPART DAY LEN LENGTH MONTH PATINDEX STR_POSITION YEAR",
    "BIGINT": "COUNT DATEDIFF_BIG DENSE_RANK RANK ROW_NUMBER SCOPE_IDENTITY",
    "TIMESTAMP": "CURRENT_TIMESTAMP GETUTCDATE SYSUTCDATETIME",
    "DATE": "CURRENT_DATE DATE_FROM_PARTS DATEFROMPARTS EOMONTH LAST_DAY",
    "UUID": "NEWID UUID",
}
RESULTS = {name: type_name for type_name, names in _RESULTS.items() for name in names.split()}
# These have the type of what is inside them.
TRANSPARENT = (
    exp.Abs, exp.Alias, exp.Avg, exp.FirstValue, exp.Lag, exp.LastValue, exp.Lead, exp.Max,
    exp.Min, exp.Neg, exp.Nullif, exp.Paren, exp.Window, exp.WithinGroup,
)  # fmt: skip
SCOPES = (exp.Select, exp.Update, exp.Delete, exp.Insert)


def function_name(node: exp.Expr) -> str:
    if isinstance(node, exp.Anonymous):
        return node.name.upper()
    return node.sql_name() if isinstance(node, exp.Func) else ""


def declared(name: str, kind: exp.Expr, dialect: str) -> Column:
    written = kind.sql(dialect)
    if dialect == "tsql":
        sized = {"DATETIME": "DATETIME(3)", "DECIMAL": "DECIMAL(18)", "NUMERIC": "DECIMAL(18)"}
        written = sized.get(written, written)
    return types.declared_column(name, written, dialect)


class Inference:
    def __init__(self, find: Callable[[exp.Table], Table | None], dialect: str) -> None:
        self.find = find
        self.dialect = dialect
        self._outputs: dict[int, list[Column]] = {}

    def type_of(self, node: exp.Expr | None) -> str:
        if node is None:
            return UNDECLARED
        if "type" not in node.meta:
            node.meta["type"] = self._infer(node)
        return str(node.meta["type"])

    def _infer(self, node: exp.Expr) -> str:
        match node:
            case exp.Column():
                column = self.column(node)
                return column.type if column else UNDECLARED
            case exp.Literal():
                return "VARCHAR" if node.is_string else "BIGINT" if node.is_int else ANY_DECIMAL
            case exp.Cast() | exp.Convert():
                return declared("", node.args.get("to") or node.this, self.dialect).type
            case exp.Subquery():
                return next((column.type for column in self.output(node)), UNDECLARED)
            case exp.Add() | exp.Sub() | exp.Mul() | exp.Div() | exp.Mod():
                return self._widest(node.left, node.right, computed=True)
            case exp.DPipe():
                return "VARCHAR"
            case _ if isinstance(node, TRANSPARENT):
                inner = self.type_of(node.this)
                return _unsized(inner) if isinstance(node, exp.Avg) else inner
        return self._of_function(node)

    def _of_function(self, node: exp.Expr) -> str:
        match node, function_name(node):
            case exp.Sum(), _:
                size = types.decimal_size(inner := self.type_of(node.this))
                return f"DECIMAL(38,{size[1]})" if size else _unsized(inner)
            case exp.Coalesce(), _:
                first = self.type_of(node.this)
                if first in types.MOMENTS or first == "BOOLEAN":
                    return first
                return self._widest(node.this, *node.expressions)
            case exp.Case(), _:
                branches = (branch.args["true"] for branch in node.args["ifs"])
                return self._widest(*branches, node.args.get("default"))
            case exp.If(), _:
                return self._widest(node.args["true"], node.args.get("false"))
            case _, "DATEADD" if len(node.expressions) == 3:
                moved = self.type_of(node.expressions[2])
                return moved if moved in types.MOMENTS else "TIMESTAMP"
            case exp.Anonymous(expressions=[first, *_]), "ROUND" | "FLOOR" | "CEILING":
                return self.type_of(first)
        return RESULTS.get(function_name(node), UNDECLARED)

    def _widest(self, *nodes: exp.Expr | None, computed: bool = False) -> str:
        found = {self.type_of(node) for node in nodes if node and not isinstance(node, exp.Null)}
        return _widest(found, computed=computed)

    def column(self, node: exp.Column) -> Column | None:
        """What a reference means: the nearest query that has such a column decides."""
        scope = node.find_ancestor(*SCOPES, exp.SetOperation)
        order = scope.args.get("order") if scope and not node.table else None
        sorts = order is not None and node.find_ancestor(exp.Order) is order
        if scope and sorts and (found := _named(node.name, self.output(scope))):
            return found
        while scope:
            if found := _named(node.name, self._visible(scope, node.table)):
                return found
            scope = scope.find_ancestor(*SCOPES)
        return None

    def output(self, query: exp.Expr) -> list[Column]:
        query = query.unnest()
        if isinstance(query, exp.SetOperation):
            return self._united(query)
        if id(query) not in self._outputs:
            self._outputs[id(query)] = []  # for a query that refers to itself
            selected = query.expressions if isinstance(query, exp.Select) else []
            self._outputs[id(query)] = [c for each in selected for c in self._selected(query, each)]
        return self._outputs[id(query)]

    def _united(self, query: exp.SetOperation) -> list[Column]:
        if id(query) not in self._outputs:
            # A recursive query refers to its first branch.
            first = self._outputs[id(query)] = self.output(query.this)
            if len(other := self.output(query.expression)) == len(first):
                self._outputs[id(query)] = list(map(_shared, first, other))
        return self._outputs[id(query)]

    def _selected(self, query: exp.Expr, node: exp.Expr) -> list[Column]:
        if isinstance(node, exp.Star | exp.Column) and node.is_star:
            return self._visible(query, node.text("table"))
        name = node.alias or (node.name if isinstance(node, exp.Column) else "")
        known = self.column(node) if isinstance(node, exp.Column) else None
        # A bare NULL goes with any type, which is what `is_inferred` marks here.
        is_null = isinstance(node.unalias(), exp.Null)
        own = Column(name, self.type_of(node), is_inferred=is_null)
        return [replace(known, nullable=True) if known else own]

    def _visible(self, scope: exp.Expr, qualifier: str) -> list[Column]:
        return [
            column
            for source in sources(scope)
            if qualifier.lower() in ("", source.alias_or_name.lower())
            for column in self._provided(source)
        ]

    def _provided(self, source: exp.Expr) -> list[Column]:
        if isinstance(source, exp.Table) and not (common := common_table(source)):
            table = self.find(source)
            return table.columns if table else []
        named = common if isinstance(source, exp.Table) else source
        assert named
        if isinstance(source, exp.Values):
            cells = zip(*(row.expressions for row in source.expressions), strict=False)
            columns = [Column("", self._widest(*each)) for each in cells]
        else:
            columns = self.output(named.this)
        names = named.alias_column_names
        return [replace(c, name=name) for c, name in zip(columns, names, strict=False)] or columns


def sources(scope: exp.Expr) -> Iterator[exp.Expr]:
    """The tables and subqueries that a statement reads or changes, joined ones included."""
    pending = [scope.args.get("from_"), *(scope.args.get("joins") or [])]
    if not isinstance(scope, exp.Select):
        pending.insert(0, scope.this)
    while pending:
        node = pending.pop(0)
        if isinstance(node, exp.From | exp.Join | exp.Schema):
            pending.insert(0, node.this)
        elif isinstance(node, exp.Table | exp.Subquery | exp.Values):
            yield node
            pending[:0] = node.args.get("joins") or []


def common_table(table: exp.Table) -> exp.CTE | None:
    node: exp.Expr | None = None if table.db else table
    while node:
        for common in clause.expressions if (clause := node.args.get("with_")) else []:
            if common.alias.lower() == table.name.lower():
                return common  # type: ignore[no-any-return]
        node = node.parent
    return None


def _named(name: str, columns: list[Column]) -> Column | None:
    found = spelling(name, [column.name for column in columns])
    return next((column for column in columns if column.name == found), None)


def _shared(one: Column, other: Column) -> Column:
    if one.is_inferred or other.is_inferred:
        return replace(other, name=one.name) if one.is_inferred else one
    length = max(one.length, other.length) if one.length and other.length else None
    return Column(one.name, _widest({one.type, other.type}), length=length)


def _widest(found: set[str], *, computed: bool = False) -> str:
    if len(found) == 1:
        return _unsized(found.pop()) if computed else found.pop()
    for type_name in (*types.MOMENTS, "DOUBLE", "FLOAT"):
        if type_name in found:
            return "DOUBLE" if type_name == "FLOAT" else type_name
    if any(map(types.is_fractional, found)):
        return ANY_DECIMAL
    if UNDECLARED in found:
        return "VARCHAR" if computed and "VARCHAR" in found else UNDECLARED
    return "BIGINT" if any(map(types.is_number, found)) else UNDECLARED


def _unsized(type_name: str) -> str:
    if type_name.startswith("DECIMAL"):
        return ANY_DECIMAL
    return "BIGINT" if type_name in types.INTEGERS else type_name.replace("FLOAT", "DOUBLE")
