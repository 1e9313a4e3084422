"""The table that a statement changes, which it may name through an alias, a view or a WITH."""

from dataclasses import dataclass

from sqlglot import exp

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql import commands
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import parsing, selects
from factory.connectors.databases.tsql.queries.plans import Plan
from factory.connectors.databases.tsql.queries.scopes import Field, Scope, Target
from factory.connectors.databases.tsql.queries.values import Value, constant
from factory.connectors.databases.tsql.tables.edits import DEFAULT
from factory.connectors.databases.tsql.tables.results import Assignments
from factory.connectors.databases.tsql.tables.stores import TableStore
from factory.connectors.databases.tsql.types.base import ANY
from factory.connectors.databases.tsql.words import Reader, Words, items, joined

# The value for each column that is set, by its position.
Setting = dict[int, Value]


def read_name(reader: Reader) -> Words:
    """Of a table, whose hints are passed over."""
    start = reader.at
    reader.word() if reader.kind == "variable" else reader.name()
    name = reader.words[start : reader.at]
    if reader.peek(1) == "(" and reader.take("WITH"):
        reader.bracketed()
    return name


def read_top(reader: Reader) -> Words:
    start = reader.at
    if reader.take("TOP"):
        reader.bracketed()
        reader.take("PERCENT")
    return reader.words[start : reader.at]


def is_default(node: exp.Expr) -> bool:
    return isinstance(node, exp.Column) and not node.this.quoted and node.name.upper() == "DEFAULT"


@dataclass
class Subject:
    fields: list[Field]  # as the statement sees them
    target: Target

    @classmethod
    def among(cls, scope: Scope, table: str, columns: list[str]) -> "Subject":
        """Where a view joins tables, the columns that are set say which is meant."""
        fields = [each for each in scope.fields if each.table == table.lower()]
        named = [each for each in fields if each.name.lower() in map(str.lower, columns)]
        targets = {each.target for each in named or fields if named or not each.name}
        if len(targets) != 1 or not (target := targets.pop()):
            raise failure(
                4405, f"'{table}' cannot be changed: it is derived, or joins several tables."
            )
        return cls(fields, target)

    @classmethod
    def named(cls, plan: Plan, commons: Words, name: Words, columns: list[str]) -> "Subject":
        found = []

        def note(scope: Scope) -> list[Field]:
            found.append(cls.among(scope, name[-1].value, columns))
            return []

        plan.tracks_rows = True
        selects.select(Scope(plan), parsing.query(joined(commons, "SELECT 1 FROM", name)), note)  # type: ignore[arg-type]
        return found[0]

    def __post_init__(self) -> None:
        store = self.target.store()
        self.layout = store.layout
        self.is_shared = isinstance(store, TableStore) and not store.layout.name.temporary

    @property
    def row_id(self) -> Value:
        return next(f.value for f in self.fields if f.target is self.target and not f.name)

    def position(self, name: str) -> int:
        found = [each for each in self.fields if each.name.lower() == name.lower()]
        if not found:
            raise failure(207, f"Invalid column name '{name}', of the table {self.layout.name}.")
        if found[0].target is not self.target:
            raise failure(4406, f"The column '{name}' is derived, and cannot be set.")
        return self.layout.position(found[0].column)

    def inserted(self, names: list[str]) -> list[int]:
        """The columns that an INSERT gives."""
        columns, name = self.layout.columns, self.layout.name
        every = [self.position(each.name) for each in self.fields if not (each.is_hidden or names)]
        positions = list(map(self.position, names)) or [
            at for at in every if not (columns[at].identity or columns[at].computed)
        ]
        if len(set(positions)) < len(positions):
            raise failure(264, f"A column of {name} is named more than once.")
        return positions

    def require_identity_setting(self, scope: Scope, positions: list[int]) -> None:
        name, is_given = self.layout.name, any(self.layout.columns[at].identity for at in positions)
        is_on = scope.state.settings.identity_insert == name.key
        if is_given != is_on and self.layout.identity:
            raise failure(
                544,
                f"The identity column of {name} {'needs a' if is_on else 'cannot take a'} value "
                f"while IDENTITY_INSERT is {'ON' if is_on else 'OFF'}.",
            )

    def value(self, scope: Scope, at: int, node: exp.Expr) -> Value:
        return (
            constant(ANY, DEFAULT)
            if is_default(node)
            else self.fitted(scope, at, scope.value(node))
        )

    def fitted(self, scope: Scope, at: int, value: Value) -> Value:
        column = self.layout.columns[at]
        if column.is_generated and value.type.name != "null":
            raise failure(271, f"The column '{column.name}' is generated, and cannot be set.")
        return scope.convert(value, column.type, column=column.name)

    def values(self, scope: Scope, positions: list[int], rows: list[Words]) -> list[Setting]:
        """A column's values first get a type in common, as in a UNION."""
        parsed = [parsing.query(joined("SELECT", row)).expressions for row in rows]
        for nodes in parsed:
            self.require_count(positions, len(nodes))
        settings: list[Setting] = [{} for _ in rows]
        for at, cells in zip(positions, zip(*parsed, strict=True), strict=True):
            given = {n: scope.value(node) for n, node in enumerate(cells) if not is_default(node)}
            for n, value in zip(given, scope.unified(list(given.values())), strict=True):
                settings[n][at] = self.fitted(scope, at, value)
        return settings

    def require_count(self, positions: list[int], count: int) -> None:
        if count != len(positions):
            raise failure(213, f"INSERT gives {count} values for {len(positions)} columns.")

    def setting(self, scope: Scope, clause: Words, variables: Assignments) -> Setting:
        found = {}
        for variable, column, words in set_items(clause):
            node = parsing.expression(words)
            if column:
                at = self.position(column)
                if at in found or self.layout.columns[at].identity:
                    raise failure(8102, f"The column '{column}' is set twice, or is an identity.")
                found[at] = self.value(scope, at, node)
            if variable:
                variables.add(scope, variable, found[at] if column else scope.value(node))
            if variable and column:
                found[at] = self.fitted(scope, at, scope.value(exp.column(variable, quoted=False)))
        return found


def set_items(clause: Words) -> list[tuple[str, str, Words]]:
    """Of SET: each one's variable and column, of which one may be empty, and its value."""
    found = []
    for reader in map(Reader, items(clause)):
        variable = ""
        if reader.kind == "variable":
            variable = reader.variable()
            ahead = Reader(reader.words[2:])
            head = ahead.until(("=", *commands.COMPOUND))
            if ahead.is_done or not all(w.kind in ("name", "quoted") or w.key == "." for w in head):
                found.append((variable, "", commands.assigned(reader.words[:1], reader)))
                continue
            reader.expect("=")
        name = read_name(reader)
        if reader.peek() == "(":
            raise Untranslatable(f"the method {name[-1].text} in SET")
        found.append((variable, name[-1].value, commands.assigned(name, reader)))
    return found
