"""OVER."""

from collections import deque
from typing import Any

from sqlglot import exp

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import aggregates, conditions, parsing
from factory.connectors.databases.tsql.queries.scopes import Scope, compiles
from factory.connectors.databases.tsql.queries.values import Value, apply, leaf
from factory.connectors.databases.tsql.types.base import BIGINT, FLOAT

_RANKS = {
    **dict.fromkeys(("DENSE_RANK", "NTILE", "RANK", "ROW_NUMBER"), BIGINT),
    **dict.fromkeys(("CUME_DIST", "PERCENT_RANK"), FLOAT),
}
_NEIGHBOURS = ("FIRST_VALUE", "LAG", "LAST_VALUE", "LEAD")


def sort_key(scope: Scope, value: Value) -> str:
    return scope.plan.emit(*conditions.keys(scope, value))


def _frame(spec: exp.Expr) -> str:
    parsing.only(spec, "kind", "start", "start_side", "end", "end_side")

    def bound(key: str) -> str:
        given = spec.args.get(key) or "CURRENT ROW"
        if isinstance(given, exp.Expr) and not (
            given.is_int and spec.text("kind").upper() == "ROWS"
        ):
            raise parsing.unknown(spec)
        return f"{given} {spec.args.get(f'{key}_side') or ''}"

    return f"{spec.text('kind')} BETWEEN {bound('start')} AND {bound('end')}"


def _window(scope: Scope, node: exp.Window) -> str:
    parts = []
    if partition := node.args.get("partition_by"):
        parts += ["PARTITION BY", ", ".join(sort_key(scope, scope.value(n)) for n in partition)]
    if order := node.args.get("order"):
        keys = (
            sort_key(scope, scope.value(each.this)) + " DESC" * bool(each.args.get("desc"))
            for each in order.expressions
        )
        parts += ["ORDER BY", ", ".join(keys)]
    if spec := node.args.get("spec"):
        parts.append(_frame(spec))
    return f"OVER ({' '.join(parts)})"


@compiles(exp.Window)
def _over(scope: Scope, node: exp.Window) -> Value:
    parsing.only(node, "this", "partition_by", "order", "spec", "over")
    call, window = node.this, _window(scope, node)
    if isinstance(call, exp.IgnoreNulls):
        return _known(scope, call.this, window)
    call = call.this if isinstance(call, exp.RespectNulls) else call
    name = call.name.upper() if isinstance(call, exp.Anonymous) else ""
    if name not in (*_RANKS, *_NEIGHBOURS):
        if call.find(exp.Distinct) or not isinstance(call, exp.Anonymous | exp.WithinGroup):
            raise Untranslatable(f"{call.sql('tsql')} over a window")
        return aggregates.aggregate(scope, call, lambda sql: f"{sql} {window}")
    if not node.args.get("order"):
        raise failure(4112, f"The function {name} must have an OVER clause with ORDER BY.")
    given = list(map(scope.value, call.expressions))
    kind = _RANKS.get(name) or given[0].type.plain
    wanted = [BIGINT] if name == "NTILE" else [kind, BIGINT, kind]
    given = [scope.convert(value, each) for value, each in zip(given, wanted, strict=False)]
    if name in ("LAG", "LEAD") and given[1:]:
        given[1] = apply(BIGINT, _offset, given[1])
    return leaf(kind, f"{name}({', '.join(map(scope.plan.emit, given))}) {window}")


class Known:
    """SQLite's window function for the first or the last value that is not null."""

    def __init__(self) -> None:
        self.cells: deque[Any] = deque()
        self.at = 0

    def step(self, cell: Any, at: int) -> None:
        self.at = at
        if cell is not None:
            self.cells.append(cell)

    def inverse(self, cell: Any, at: int) -> None:
        if cell is not None:
            self.cells.popleft()

    def value(self) -> Any:
        return self.cells[self.at] if self.cells else None

    finalize = value


def _known(scope: Scope, call: exp.Expr, window: str) -> Value:
    name = call.name.upper()
    if name not in _NEIGHBOURS or len(call.expressions) != 1:
        raise Untranslatable(f"IGNORE NULLS for {call.sql('tsql')}")
    value = scope.value(call.expressions[0])
    frame = {
        "LAG": "UNBOUNDED PRECEDING AND 1 PRECEDING",
        "LEAD": "1 FOLLOWING AND UNBOUNDED FOLLOWING",
    }
    window = f"{window[:-1]} ROWS BETWEEN {frame[name]})" if name in frame else window
    at = -1 if name in ("LAG", "LAST_VALUE") else 0
    return leaf(value.type.plain, f"tsql_known({scope.plan.emit(value)}, {at}) {window}")


def _offset(rows: int) -> int:
    if rows < 0:
        raise failure(8730, "The offset of LAG and LEAD cannot be negative.")
    return rows
