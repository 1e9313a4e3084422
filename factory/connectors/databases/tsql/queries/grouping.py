"""GROUP BY: a layer with the groups' values and aggregates, which the rest of the query reads."""

from collections.abc import Iterator
from itertools import combinations, product

from sqlglot import exp

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import conditions, parsing
from factory.connectors.databases.tsql.queries.expressions import special_name
from factory.connectors.databases.tsql.queries.scopes import Field, Scope
from factory.connectors.databases.tsql.queries.values import Value, apply, leaf
from factory.connectors.databases.tsql.types.base import INT

MAX_SETS = 256
Sets = list[list[exp.Expr]]


class Grouping:
    def __init__(self, rows: Scope, group: exp.Expr | None) -> None:
        self.rows = rows  # in which the aggregates' arguments are compiled
        self.plan = rows.plan
        self.alias, self._name = self.plan.name("s"), self.plan.name("q")
        self._is_written = bool(group)
        self._aggregates: dict[str, str] = {}
        sets = _sets(group) if group else [[]]
        nodes = {self._signature(node): node for each in sets for node in each}
        self._positions = {signature: n for n, signature in enumerate(nodes)}
        self._kinds = {type(node.unnest()) for node in nodes.values()} - {exp.Column}
        self._values = [rows.value(node) for node in nodes.values()]
        self._sets = [{self._positions[self._signature(node)] for node in each} for each in sets]
        if not all(value.leaves for value in self._values):
            raise failure(164, "Each GROUP BY expression must contain at least one column.")

    def _signature(self, node: object) -> object:
        """The same for two spellings of one expression."""
        if isinstance(node, list):
            return tuple(map(self._signature, node))
        if not isinstance(node, exp.Expr):
            return node.lower() if isinstance(node, str) else node
        if isinstance(node, exp.Paren):
            return self._signature(node.this)
        if isinstance(node, exp.Literal | exp.National | exp.Query):
            return node.sql("tsql")
        if isinstance(node, exp.Column) and not special_name(node):
            known = {each.name.lower() for each in self.rows.fields}
            return self.rows.find(node)[1] if node.name.lower() in known else node.name.lower()
        parts = ((key, self._signature(part)) for key, part in node.args.items() if part)
        return type(node), frozenset(parts)

    def _grouped(self, position: int) -> Value:
        return leaf(self._values[position].type, f"{self.alias}.g{position}")

    def match(self, node: exp.Expr) -> Value | None:
        position = self._positions.get(self._signature(node)) if type(node) in self._kinds else None
        return None if position is None else self._grouped(position)

    def column(self, field: Field) -> Value:
        if field not in self._positions:
            raise failure(
                8120,
                f"Column '{field.name}' is invalid here, because it is not contained in either an "
                "aggregate function or the GROUP BY clause.",
            )
        return self._grouped(self._positions[field])

    def aggregate(self, sql: str) -> str:
        return f"{self.alias}.{self._aggregates.setdefault(sql, f'a{len(self._aggregates)}')}"

    def rolled_up(self, nodes: list[exp.Expr]) -> Value:
        """A bit for each expression that a row's grouping set leaves out."""
        if None in (positions := [self._positions.get(self._signature(each)) for each in nodes]):
            raise failure(8161, "An argument of GROUPING is not in the GROUP BY clause.")
        masks = [
            sum((at not in each) << bit for bit, at in enumerate(reversed(positions)))
            for each in self._sets
        ]
        return apply(INT, masks.__getitem__, leaf(INT, f"{self.alias}.number"))

    def close(self, rest: str) -> str:
        """Once all aggregates are known. Gives the FROM that takes the place of `rest`."""
        emit = self.plan.emit
        cells = list(map(emit, self._values))
        keys = [emit(*conditions.keys(self.rows, value)) for value in self._values]
        aggregates = [f"{sql} AS {name}" for sql, name in self._aggregates.items()]

        def select(number: int, among: set[int]) -> str:
            groups = [f"{cell if n in among else 'NULL'} AS g{n}" for n, cell in enumerate(cells)]
            listed = ", ".join([f"{number} AS number", "count(*) AS size", *groups, *aggregates])
            by = f" GROUP BY {', '.join(keys[n] for n in sorted(among))}" if among else ""
            return f"SELECT {listed} {rest}{by}"

        selects = [select(number, among) for number, among in enumerate(self._sets)]
        self.plan.layer(" UNION ALL ".join(selects), name=self._name)
        if self._is_written and not all(self._sets):  # of no rows, there is no total either
            self._name = self.plan.layer(f"SELECT * FROM {self._name} WHERE size > 0")
        return f"FROM {self._name} AS {self.alias}"


def _sets(group: exp.Expr) -> Sets:
    parsing.only(group, "expressions", "rollup", "cube", "grouping_sets")
    plain = group.expressions
    special = [
        each for key in ("rollup", "cube", "grouping_sets") for each in group.args.get(key) or ()
    ]
    if special and not special[0].expressions:  # WITH ROLLUP
        return _expanded(type(special[0]), plain)
    return _crossed([_sets_of(each) for each in (*plain, *special)])


def _crossed(factors: list[Sets]) -> Sets:
    return _limited([node for part in parts for node in part] for parts in product(*factors))


def _limited(sets: Iterator[list[exp.Expr]]) -> Sets:
    found = [each for _, each in zip(range(MAX_SETS + 1), sets, strict=False)]
    if len(found) > MAX_SETS:
        raise Untranslatable(f"more than {MAX_SETS} grouping sets")
    return found


def _sets_of(node: exp.Expr) -> Sets:
    if isinstance(node, exp.Rollup | exp.Cube):
        return _expanded(type(node), node.expressions)
    if isinstance(node, exp.GroupingSets):
        return [each for part in node.expressions for each in _sets_of(part)]
    return (
        _crossed(list(map(_sets_of, node.expressions))) if isinstance(node, exp.Tuple) else [[node]]
    )


def _expanded(kind: type, nodes: list[exp.Expr]) -> Sets:
    parts, sizes = [_sets_of(node)[0] for node in nodes], range(len(nodes), -1, -1)
    chosen = (
        (parts[:size] for size in sizes)
        if kind is exp.Rollup
        else (each for size in sizes for each in combinations(parts, size))
    )
    return _limited([node for part in each for node in part] for each in chosen)
