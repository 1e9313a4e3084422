"""What names mean at a place in a query."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

from sqlglot import exp

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import parsing
from factory.connectors.databases.tsql.queries.plans import Plan
from factory.connectors.databases.tsql.queries.values import VOLATILE, Value, apply, changing, leaf
from factory.connectors.databases.tsql.types import storage
from factory.connectors.databases.tsql.types.base import BOOLEAN, Type, common
from factory.connectors.databases.tsql.types.conversion import How, converter
from factory.connectors.databases.tsql.types.storage import same

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.queries.grouping import Grouping
    from factory.connectors.databases.tsql.tables.stores import Store

Handler = TypeVar("Handler", bound=Callable[..., Any])
# By the class of a node. The modules beside this one fill them.
EXPRESSIONS: dict[type[exp.Expr], Callable[["Scope", Any], Value]] = {}
QUERIES: dict[type[exp.Expr], Callable[..., "Relation"]] = {}


def compiles(*kinds: Any, among: dict[Any, Any] = EXPRESSIONS) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        among.update(dict.fromkeys(kinds, handler))
        return handler

    return register


@dataclass(frozen=True, eq=False)
class Target:
    """One mention of a table, which a statement may change through it."""

    store: Callable[[], "Store"]


@dataclass(frozen=True, eq=False)
class Field:
    name: str  # none for what only passes through layers: a row's id, or a recursion's depth
    value: Value
    table: str = ""  # what qualifies it, in lower case
    target: Target | None = None
    column: str = ""  # of the target, if it is that unchanged
    is_hidden: bool = False  # from *
    schema: str = ""  # of the table, where no alias hides that


@dataclass(frozen=True)
class Source:
    """An item of a FROM."""

    sql: str
    alias: str
    fields: list[Field]
    is_table: bool = False
    is_fixed: bool = False  # it reads the row before it or its own recursion, so it cannot move

    def named(self, table: str, columns: Sequence[str] = ()) -> "Source":
        fields = [
            replace(each, table=table.lower(), schema="") for each in renamed(self.fields, columns)
        ]
        return replace(self, fields=fields)

    def __str__(self) -> str:
        return f"{self.sql} AS {self.alias}"


@dataclass(frozen=True)
class Relation:
    """A layer of the plan, whose columns are c0, c1 and so on."""

    plan: Plan
    name: str
    fields: list[Field]  # those that pass through come last

    @property
    def visible(self) -> list[Field]:
        return [each for each in self.fields if not each.is_hidden]

    def open(self) -> Source:
        alias = self.plan.name("s")
        fields = [
            replace(each, value=leaf(each.value.type, f"{alias}.c{n}"))
            for n, each in enumerate(self.fields)
        ]
        return Source(self.name, alias, fields)

    def rows(self) -> Iterator[list[Any]]:
        decoders = [storage.decoder(each.value.type) for each in self.fields]
        listed = ", ".join(f"c{n}" for n in range(len(decoders)))
        for row in self.plan.read(f"SELECT {listed} FROM {self.name}"):
            yield [decode(cell) for decode, cell in zip(decoders, row, strict=True)]


def layer(plan: Plan, fields: list[Field], rest: str, more: Sequence[str] = ()) -> Relation:
    """`rest` starts at FROM, and `more` is selected for it to sort by."""
    cells = [f"{plan.emit(each.value)} AS c{n}" for n, each in enumerate(fields)]
    once = any(VOLATILE in each.value.traits for each in fields)
    sql = f"SELECT {', '.join([*cells, *more]) or 1} {rest}"
    return Relation(plan, plan.layer(sql, once=once), fields)


def renamed(fields: list[Field], names: Sequence[str]) -> list[Field]:
    if not names:
        return fields
    if len(names) != (count := sum(not each.is_hidden for each in fields)):
        raise failure(8158, f"{len(names)} names are given for {count} columns.")
    given = iter(names)
    return [each if each.is_hidden else replace(each, name=next(given)) for each in fields]


def require_names(fields: list[Field], of: object) -> None:
    names = [each.name.lower() for each in fields if not each.is_hidden]
    if "" in names:
        raise failure(8155, f"No name was specified for column {names.index('') + 1} of '{of}'.")
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise failure(8156, f"The column '{twice}' was specified multiple times for '{of}'.")


@dataclass
class Row:
    """A row in Python, which expressions read as they would a table's."""

    values: Sequence[Any] = ()

    def fields(self, like: Sequence[Field], start: int = 0) -> list[Field]:
        def value(at: int, kind: Type) -> Value:
            return replace(changing(kind, lambda: self.values[at]), traits=frozenset())

        return [
            replace(each, value=value(n, each.value.type)) for n, each in enumerate(like, start)
        ]


@dataclass
class Scope:
    plan: Plan
    fields: list[Field] = field(default_factory=list)
    outer: "Scope | None" = None
    commons: dict[str, Callable[[], Source]] = field(default_factory=dict)  # of WITH
    grouping: "Grouping | None" = None

    def __post_init__(self) -> None:
        self.database = self.plan.database
        self.state = self.database.state

    def inner(self, fields: Sequence[Field] = ()) -> "Scope":
        return Scope(self.plan, list(fields), self, self.commons)

    def query(self, node: exp.Expr) -> Relation:
        if type(node) not in QUERIES:
            raise parsing.unknown(node)
        return QUERIES[type(node)](self, node)

    def compile(self, node: exp.Expr) -> Value:
        if self.grouping and (grouped := self.grouping.match(node)):
            return grouped
        if type(node) not in EXPRESSIONS:
            raise parsing.unknown(node)
        return EXPRESSIONS[type(node)](self, node)

    def value(self, node: exp.Expr) -> Value:
        if (found := self.compile(node)).type == BOOLEAN:
            raise failure(102, f"A condition stands where a value is needed: {node.sql('tsql')}")
        return found

    def condition(self, node: exp.Expr) -> Value:
        if (found := self.compile(node)).type != BOOLEAN:
            raise failure(102, f"A value stands where a condition is needed: {node.sql('tsql')}")
        return found

    def convert(self, value: Value, target: Type, **how: Any) -> Value:
        settings = self.state.settings
        convert = converter(
            value.type,
            target,
            How(order=settings.dateformat, cuts=not settings.ansi_warnings, **how),
        )
        widens = value.type.family == target.family == "integer" and (
            common([value.type, target]).name == target.name
        )
        if convert is same or widens:
            return replace(value, type=target)
        return apply(target, convert, value)

    def unified(self, values: Sequence[Value]) -> list[Value]:
        kind = common(each.type for each in values)
        return [self.convert(each, kind) for each in values]

    def find(self, node: exp.Column) -> tuple["Scope", Field]:
        """The nearest query that has such a column decides."""
        name, table, schema = node.name.lower(), node.table.lower(), node.db.lower()
        scope: Scope | None = self
        while scope:
            among = [
                each
                for each in scope.fields
                if table in ("", each.table) and schema in ("", each.schema)
            ]
            if len(found := [each for each in among if each.name.lower() == name]) > 1:
                raise failure(209, f"Ambiguous column name '{node.name}'.")
            if found:
                return scope, found[0]
            scope = None if table and among else scope.outer
        raise failure(207, f"Invalid column name '{'.'.join(each.name for each in node.parts)}'.")

    def value_of(self, found: Field) -> Value:
        return self.grouping.column(found) if self.grouping else found.value

    def constant(self, node: exp.Expr, what: str) -> Any:
        if not (value := self.value(node)).is_constant:
            raise Untranslatable(f"{what} that is not a constant")
        return value.constant
