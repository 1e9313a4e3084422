"""FROM and WHERE."""

import re
from dataclasses import dataclass, field, replace

from sqlglot import exp

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import conditions, parsing, pivots, sources
from factory.connectors.databases.tsql.queries.scopes import Scope, Source, layer
from factory.connectors.databases.tsql.queries.values import SUBQUERY, VOLATILE, Value

_ALIAS = re.compile(r"\b(s\d+)\.")


@dataclass
class Test:
    """One of the conditions that AND joins. SQLite can use an index for a comparison."""

    sides: list[Value]
    sign: str
    sql: list[str]
    is_keyed: bool = False

    @property
    def is_movable(self) -> bool:
        return not any(each.traits & {SUBQUERY, VOLATILE} for each in self.sides)

    def aliases(self, side: int) -> set[str]:
        return {alias for each in self.sides[side].leaves for alias in _ALIAS.findall(each)}

    def __str__(self) -> str:
        return f" {self.sign} ".join(self.sql)


@dataclass
class Joined:
    source: Source
    side: str = ""  # of an outer join
    tests: list[Test] = field(default_factory=list)


def read(outer: Scope, node: exp.Expr) -> tuple[Scope, str]:
    """The scope of a query's rows, and its SQL from FROM on."""
    first = node.args.get("from_")
    later = [*(node.args.get("joins") or ()), *(node.args.get("laterals") or ())]
    joined = _joined(outer, first.this, later) if first else []
    scope = outer.inner([each for part in joined for each in part.source.fields])
    where = node.args.get("where")
    return scope, _sql(scope, joined, _tests(scope, where.this) if where else [])


def _joined(outer: Scope, first: exp.Expr, later: list[exp.Expr]) -> list[Joined]:
    joined, has_comma = [Joined(_source(outer, first))], False
    for join in (*(first.args.get("joins") or ()), *later):
        parsing.only(join, "this", "on", "side", "kind", "hint", "pivots")
        right, side, on = join.this, join.text("side").upper(), join.args.get("on")
        if isinstance(right, exp.Lateral):
            source = sources.applied(_scope(outer, joined), right)
            side = "" if right.args.get("cross_apply") else "LEFT"
        else:
            source = _nested(outer, right)
            has_comma |= not (on or join.args.get("kind"))
        if has_comma and side in ("RIGHT", "FULL"):
            raise Untranslatable(f"a {side} JOIN after a comma")
        tables = {(each.table, each.schema) for part in joined for each in part.source.fields}
        if any(each.table and (each.table, each.schema) in tables for each in source.fields):
            raise failure(1013, f"'{source.fields[0].table}' is named twice in FROM. Use an alias.")
        if side in ("RIGHT", "FULL") and on:
            left = _as_one(outer, joined) if joined[1:] else joined[0].source
            joined = [Joined(_keeping_right(outer, left, source, on, is_full=side == "FULL"))]
        else:
            joined.append(Joined(source, side))
            joined[-1].tests = _tests(_scope(outer, joined), on) if on else []
        if listed := join.args.get("pivots"):
            joined = [Joined(pivots.turned(outer, _as_one(outer, joined), listed))]
    return joined


def _keeping_right(
    outer: Scope, left: Source, right: Source, on: exp.Expr, *, is_full: bool
) -> Source:
    """Made of left joins, because SQLite tries every pair for a RIGHT or FULL JOIN."""
    scope = outer.inner([*left.fields, *right.fields])
    sql = _sql(scope, [Joined(right), Joined(left, "LEFT", _tests(scope, on))], [])
    rows = layer(scope.plan, scope.fields, sql)
    if not is_full:
        return rows.open()
    matches = f"SELECT 1 {_sql(scope, [Joined(right)], _tests(scope, on))}"
    sql = f"FROM {left} LEFT JOIN {right} ON 0 WHERE NOT EXISTS ({matches})"
    unmatched = layer(scope.plan, scope.fields, sql)
    both = f"SELECT * FROM {rows.name} UNION ALL SELECT * FROM {unmatched.name}"
    return replace(rows, name=scope.plan.layer(both)).open()


def _scope(outer: Scope, joined: list[Joined]) -> Scope:
    return outer.inner([each for part in joined for each in part.source.fields])


def _source(outer: Scope, node: exp.Expr) -> Source:
    is_bracketed = isinstance(node, exp.Subquery) and not node.alias
    source = _nested(outer, node.this) if is_bracketed else sources.read(outer, node)
    return pivots.turned(outer, source, node.args.get("pivots") or [])


def _nested(outer: Scope, node: exp.Expr) -> Source:
    joined = _joined(outer, node, [])
    return joined[0].source if len(joined) == 1 else _as_one(outer, joined)


def _as_one(outer: Scope, joined: list[Joined]) -> Source:
    scope = _scope(outer, joined)
    return layer(scope.plan, scope.fields, _sql(scope, joined, [])).open()


def _tests(scope: Scope, node: exp.Expr) -> list[Test]:
    while isinstance(node, exp.Paren):
        node = node.this
    if isinstance(node, exp.And):
        return [test for part in node.flatten(unnest=False) for test in _tests(scope, part)]
    if type(node) in conditions.SIGNS and not isinstance(node.expression, exp.All | exp.Any):
        sides = conditions.keys(scope, scope.value(node.this), scope.value(node.expression))
    else:
        sides = [scope.condition(node)]
    return [Test(sides, conditions.SIGNS.get(type(node), ""), list(map(scope.plan.emit, sides)))]


def _sql(scope: Scope, joined: list[Joined], where: list[Test]) -> str:
    everywhere = [*where, *(test for part in joined for test in part.tests)]
    sql, items = "", []
    for part in reversed(joined):
        # Elsewhere than in its own ON, an outer join's key may be that of a row of nulls.
        own = part.tests if part.side else everywhere
        # These hold for each of its rows that can be in the result.
        filters = part.tests if part.side else [*where, *part.tests]
        items.append(_keyed(scope, part.source, own, filters))
    for part, item in zip(joined, reversed(items), strict=True):
        on = " AND ".join(map(str, part.tests)) or "1"
        sql += f" {part.side} JOIN {item} ON {on}" if sql else f"FROM {item}"
    return sql + (f" WHERE {' AND '.join(map(str, where))}" if where else "")


def _keyed(scope: Scope, source: Source, tests: list[Test], filters: list[Test]) -> Source:
    """With a column for each computed key that it is joined by, so that SQLite can index that."""
    if source.is_fixed:
        return source
    alias, keys = source.alias, list[str]()
    # SQLite indexes none of what json_each gives, whichever side of the join it puts that on.
    is_listed = source.sql.startswith("json_each")
    equalities = [each for each in tests if each.sign == "=" and each.is_movable]
    for test in (each for each in equalities if is_listed or not each.is_keyed):
        for side in (0, 1):
            others = test.aliases(1 - side)
            is_plain = source.is_table and test.sides[side].sql
            is_key = test.aliases(side) == {alias} and others and alias not in others
            if is_key and not is_plain:
                # An index serves a comparison with a column of numbers only if it is of numbers.
                is_number = test.sides[side].type.family in ("integer", "float")
                computed = f"CAST({test.sql[side]} AS NUMERIC)" if is_number else test.sql[side]
                keys.append(f"{computed} AS k{len(keys)}_")
                test.sql[side] = f"{alias}.k{len(keys) - 1}_"
                test.is_keyed = True
    if not keys:
        return source
    early = [
        str(test)
        for test in filters
        if test.is_movable and set().union(*map(test.aliases, range(len(test.sides)))) == {alias}
    ]
    row_id = [f"{alias}._rowid_ AS _rowid_"] * (source.is_table and scope.plan.tracks_rows)
    sql = f"SELECT {', '.join([f'{alias}.*', *row_id, *keys])} FROM {source}"
    sql += f" WHERE {' AND '.join(early)}" if early else ""
    return replace(source, sql=scope.plan.layer(sql, once=True))
