"""Aggregates, over a group or a window. Each is made of SQLite's own, which see only keys."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import ROUND_DOWN, Decimal
from functools import partial
from typing import Any

from sqlglot import exp

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import conditions, parsing
from factory.connectors.databases.tsql.queries.expressions import special_name
from factory.connectors.databases.tsql.queries.plans import pack, unpack
from factory.connectors.databases.tsql.queries.scopes import Scope, compiles
from factory.connectors.databases.tsql.queries.values import Value, apply, leaf
from factory.connectors.databases.tsql.types import storage
from factory.connectors.databases.tsql.types.base import (
    ANY,
    BIGINT,
    FLOAT,
    INT,
    MAX,
    MAX_PRECISION,
    MONEY,
    NUMBERS,
    Type,
    common,
)
from factory.connectors.databases.tsql.types.numbers import fit_number
from factory.connectors.databases.values import EXACT

# Long numbers are summed in parts of this size, which SQLite's integers can hold the sums of.
PART = 10**9


@dataclass
class Aggregate:
    name: str
    scope: Scope  # of its arguments
    nodes: list[exp.Expr]
    place: Callable[[str], str]  # puts one of SQLite's aggregates into the group or the window
    is_distinct: bool = False
    order: exp.Expr | None = None  # of WITHIN GROUP

    def argument(self, count: int = 1) -> Value:
        if len(self.nodes) != count:
            raise failure(174, f"The {self.name} function requires {count} argument(s).")
        return self.scope.value(self.nodes[0])

    def of(self, function: str, value: Value) -> Value:
        sql = f"{function}({'DISTINCT ' * self.is_distinct}{self.scope.plan.emit(value)})"
        return leaf(ANY, self.place(sql))

    def gathered(self, value: Value, *keys: Value) -> Value:
        """Gives a list with each value that is not null, and its keys."""
        encode, decode = storage.encoder(value.type), storage.decoder(value.type)

        def packed(own: Any, *rest: Any) -> str | None:
            return None if own is None else pack(encode(own), *rest)

        def listed(text: str) -> list[tuple[Any, ...]]:
            return [(decode(own), *rest) for own, *rest in map(unpack, text.split(","))]

        each = apply(ANY, packed, value, *keys, strict=False)
        return apply(ANY, listed, self.of("group_concat", each))


AGGREGATES: dict[str, Callable[[Aggregate], Value]] = {}


def is_aggregate(node: exp.Expr) -> bool:
    if not isinstance(node, exp.Anonymous) or isinstance(node.parent, exp.Dot):
        return False
    whole = node.parent if isinstance(node.parent, exp.WithinGroup) else node
    is_windowed = isinstance(whole.parent, exp.Window) and whole.arg_key == "this"
    return node.name.upper() in AGGREGATES and not is_windowed


def aggregate(scope: Scope, node: exp.Expr, place: Callable[[str], str]) -> Value:
    order = node.expression if isinstance(node, exp.WithinGroup) else None
    node = node.this if order else node
    nodes, name = node.expressions, node.name.upper()
    is_distinct = bool(nodes) and isinstance(nodes[0], exp.Distinct)
    if name not in AGGREGATES or bool(order) > (name in ("STRING_AGG", *_PERCENTILES)):
        raise parsing.unknown(node)
    nodes = nodes[0].expressions if is_distinct else nodes
    return AGGREGATES[name](Aggregate(name, scope, nodes, place, is_distinct, order))


@compiles(exp.WithinGroup)
def of_group(scope: Scope, node: exp.Expr) -> Value:
    if not scope.grouping:
        raise failure(147, f"An aggregate may not stand here: {node.sql('tsql')}")
    rows = scope.grouping.rows
    tables = {each.table.lower() for each in node.find_all(exp.Column) if not special_name(each)}
    if tables and not tables & {"", *(each.table for each in rows.fields)}:
        raise Untranslatable("an aggregate of only an outer query's columns")
    return aggregate(rows, node, scope.grouping.aggregate)


@compiles("COUNT", "COUNT_BIG", "APPROX_COUNT_DISTINCT", among=AGGREGATES)
def _count(call: Aggregate) -> Value:
    kind = INT if call.name == "COUNT" else BIGINT
    if call.nodes and isinstance(call.nodes[0], exp.Star):
        return leaf(kind, call.place("count(*)"))
    call.is_distinct |= call.name.startswith("APPROX")
    value = call.argument()
    value = conditions.keys(call.scope, value)[0] if call.is_distinct else value
    return leaf(kind, call.of("count", value).sql)


def _number(call: Aggregate) -> Value:
    value = call.argument()
    if value.type.family not in NUMBERS or value.type.name == "bit":
        raise failure(8117, f"Operand data type {value.type.name} is invalid for {call.name}.")
    return value


def _total(call: Aggregate, value: Value) -> Value:
    kind = value.type
    if kind.family != "decimal" and kind.name != "bigint":
        return call.of("sum", value)
    whole = apply(ANY, lambda number: int(EXACT.scaleb(number, kind.scale)), value)
    if call.is_distinct:
        listed = call.gathered(apply(ANY, str, whole))
        total = apply(ANY, lambda rows: sum(int(row[0]) for row in rows), listed)
    else:
        units = [PART**n for n in range(math.ceil(kind.digits[0] / 9))]
        parts = [call.of("sum", apply(ANY, _part(unit), whole)) for unit in units]
        total = apply(ANY, lambda *sums: sum(map(int.__mul__, sums, units)), *parts)
    return apply(ANY, lambda number: EXACT.scaleb(number, -kind.scale), total)


def _part(unit: int) -> Callable[[int], int]:
    return lambda number: abs(number) // unit % PART * (1 if number > 0 else -1)


@compiles("SUM", "AVG", among=AGGREGATES)
def _sum(call: Aggregate) -> Value:
    value = _number(call)
    kinds = {"decimal": MONEY, "float": FLOAT, "integer": common([value.type, INT])}
    kind = kinds[value.type.family]
    if value.type.name == "decimal":
        kind = Type("decimal", max(value.type.size, MAX_PRECISION), value.type.scale)
    total = apply(kind, fit_number(kind), _total(call, value))
    if call.name == "SUM":
        return total
    kind = replace(kind, scale=max(kind.scale, 6)) if kind.name == "decimal" else kind
    fit = fit_number(kind, ROUND_DOWN)
    divide = (lambda a, b: a / b) if kind == FLOAT else EXACT.divide
    return apply(kind, lambda *both: fit(divide(*both)), total, call.of("count", value))


@compiles("MIN", "MAX", among=AGGREGATES)
def _extreme(call: Aggregate) -> Value:
    value, call.is_distinct = call.argument(), False
    kind = value.type
    if kind.name in ("bit", "null"):
        raise failure(8117, f"Operand data type {kind.name} is invalid for {call.name}.")
    if kind.family in ("integer", "float", "any"):
        return leaf(kind.plain, call.of(call.name, value).sql)
    encode, decode = storage.encoder(kind), storage.decoder(kind)

    def tagged(key: Any, own: Any) -> str:
        """The key decides, and the value rides behind it."""
        text = f"{key + 10**20:022}" if isinstance(key, int) else getattr(key, "hex", key.__str__)()
        return f"{text.encode().hex()} {pack(encode(own))}"

    chosen = call.of(call.name, apply(ANY, tagged, *conditions.keys(call.scope, value), value))
    return apply(kind, lambda text: decode(*unpack(text.partition(" ")[2])), chosen)


@compiles("STDEV", "STDEVP", "VAR", "VARP", among=AGGREGATES)
def _spread(call: Aggregate) -> Value:
    value = call.scope.convert(_number(call), FLOAT)

    def spread(rows: list[tuple[float]]) -> float | None:
        if not (freedom := len(rows) - (not call.name.endswith("P"))):
            return None
        mean = math.fsum(row[0] for row in rows) / len(rows)
        variance = math.fsum((row[0] - mean) ** 2 for row in rows) / freedom
        return variance if call.name.startswith("VAR") else math.sqrt(variance)

    return apply(FLOAT, spread, call.gathered(value))


def _nulls_first(at: int, row: tuple[Any, ...]) -> tuple[bool, Any]:
    return row[at] is not None, row[at]


def _sorted(call: Aggregate, value: Value) -> Value:
    """Gives the values that are not null, in the order of WITHIN GROUP."""
    ordered = call.order.expressions if call.order else []
    keys = [conditions.keys(call.scope, call.scope.value(each.this))[0] for each in ordered]

    def sort(rows: list[tuple[Any, ...]]) -> list[Any]:
        for at, each in reversed(list(enumerate(ordered, 1))):
            rows.sort(key=partial(_nulls_first, at), reverse=bool(each.args.get("desc")))
        return [row[0] for row in rows]

    return apply(ANY, sort, call.gathered(value, *keys))


@compiles("STRING_AGG", among=AGGREGATES)
def _joined(call: Aggregate) -> Value:
    value = call.argument(2)
    kind = value.type if value.type.family == "text" else Type("nvarchar", 4000)
    kind = kind.varying(kind.longest)
    separator = conditions.as_text(call.scope, call.scope.value(call.nodes[1]))
    if separator.leaves or call.is_distinct:
        raise failure(8733, "STRING_AGG takes no DISTINCT, and no column for its separator.")

    def join(parts: list[str] | None, between: str | None) -> str | None:
        text = None if parts is None else (between or "").join(parts)
        if text and len(text) > kind.size != MAX:
            raise failure(9829, "STRING_AGG's result exceeded 8000 bytes. Use a MAX type.")
        return text

    return apply(
        kind, join, _sorted(call, call.scope.convert(value, kind)), separator, strict=False
    )


_PERCENTILES = ("PERCENTILE_CONT", "PERCENTILE_DISC")


@compiles(*_PERCENTILES, among=AGGREGATES)
def _percentile(call: Aggregate) -> Value:
    if not call.order or len(call.order.expressions) != 1:
        raise failure(10754, f"{call.name} needs WITHIN GROUP, with one expression.")
    value, share = call.scope.value(call.order.expressions[0].this), call.argument()

    def pick(values: list[Any], part: Any) -> Any:
        if not 0 <= part <= 1:
            raise failure(8727, f"The percentile of {call.name} is outside 0 to 1.")
        if call.name.endswith("DISC"):
            return values[max(math.ceil(Decimal(str(part)) * len(values)) - 1, 0)]
        at = float(part) * (len(values) - 1)
        low, high = values[math.floor(at)], values[math.ceil(at)]
        return low + (high - low) * (at % 1)

    value = value if call.name.endswith("DISC") else call.scope.convert(value, FLOAT)
    return apply(value.type, pick, _sorted(call, value), share)
