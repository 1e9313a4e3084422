"""MERGE."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.queries import parsing
from factory.connectors.databases.tsql.queries.plans import Plan
from factory.connectors.databases.tsql.queries.scopes import Scope
from factory.connectors.databases.tsql.queries.values import Cells, Value, constant
from factory.connectors.databases.tsql.tables import outputs
from factory.connectors.databases.tsql.tables.changes import Step, changing, computed
from factory.connectors.databases.tsql.tables.outputs import Output
from factory.connectors.databases.tsql.tables.results import Assignments
from factory.connectors.databases.tsql.tables.targets import Setting, Subject, read_name, read_top
from factory.connectors.databases.tsql.tables.work import Work, each_row
from factory.connectors.databases.tsql.types.base import BOOLEAN
from factory.connectors.databases.tsql.words import Reader, Words, joined

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.database import Database

_CASES = ("MATCHED", "NOT MATCHED BY SOURCE", "NOT MATCHED BY TARGET", "NOT MATCHED")


@dataclass
class When:
    case: str
    test: Words
    action: str
    words: Words
    holds: Value = field(default_factory=lambda: constant(BOOLEAN, True))
    setting: Setting = field(default_factory=dict)
    inserted: list[int] | None = None


def _whens(reader: Reader) -> list[When]:
    found = []
    while reader.take("WHEN"):
        case = reader.expect(*_CASES).removesuffix(" BY TARGET")
        test = reader.until({"THEN"}) if reader.take("AND") else ()
        reader.expect("THEN")
        allowed = ("INSERT",) if case == "NOT MATCHED" else ("UPDATE SET", "DELETE")
        action = reader.expect(*allowed).split()[0]
        found.append(When(case, test, action, reader.until({"WHEN", "OUTPUT", "OPTION"})))
    return found


class _Merge:
    """One query joins each source row to its match. Another finds the rows that have none."""

    def __init__(self, database: "Database", commons: Words, reader: Reader) -> None:
        if read_top(reader):
            raise Untranslatable("MERGE with TOP")
        reader.take("INTO")
        name, alias = read_name(reader), reader.until({"USING"})
        reader.expect("USING")
        self.table = (alias or name)[-1].value.lower()
        # The source may have joins, and the last ON is the merge's own.
        parts = [reader.until({"ON", "WHEN"})]
        while reader.take("ON"):
            parts += [joined("ON"), reader.until({"ON", "WHEN"})]
        source, on, target = joined(*parts[:-2]), parts[-1], joined(name, alias)
        self.whens, self.clauses = _whens(reader), outputs.read(reader)
        self.plan, self.variables = (plan := Plan(database)), Assignments(plan)
        self.actions, self.shown = {each.action for each in self.whens}, list[Output]()
        plan.tracks_rows, options = True, reader.rest()
        both = joined(commons, "SELECT 1 FROM", source, "LEFT JOIN", target, "ON", on, options)
        self.joined = each_row(plan, parsing.query(both), self._of_join)
        self.left_over = None
        if any(each.case == "NOT MATCHED BY SOURCE" for each in self.whens):
            lacks = joined("WHERE NOT EXISTS (SELECT 1 FROM", source, "WHERE", on, ")", options)
            alone = parsing.query(joined(commons, "SELECT 1 FROM", target, lacks))
            self.left_over = each_row(plan, alone, self._of_target)

    def _of_join(self, scope: Scope) -> list[Value]:
        self.subject = subject = Subject.among(scope, self.table, [])
        self.scope = scope
        source = replace(scope, fields=[f for f in scope.fields if f not in subject.fields])
        self.shown = [Output(scope, subject, each, self.actions) for each in self.clauses]
        return [
            subject.row_id,
            *self._compiled(scope, subject, "MATCHED"),
            *self._compiled(source, subject, "NOT MATCHED"),
            *(value for output in self.shown for value in output.values),
        ]

    def _of_target(self, scope: Scope) -> list[Value]:
        subject = Subject.among(scope, self.table, [])
        self.own_id = subject.row_id
        return [subject.row_id, *self._compiled(scope, subject, "NOT MATCHED BY SOURCE")]

    def _compiled(self, scope: Scope, subject: Subject, case: str) -> Iterator[Value]:
        for when in (each for each in self.whens if each.case == case):
            when.holds = scope.condition(parsing.expression(when.test)) if when.test else when.holds
            reader = Reader(when.words)
            if when.action == "UPDATE":
                when.setting = subject.setting(scope, reader.rest(), self.variables)
            elif when.action == "INSERT" and not reader.take("DEFAULT VALUES"):
                when.inserted = subject.inserted(reader.names() if reader.peek() == "(" else [])
                reader.expect("VALUES")
                [when.setting] = subject.values(scope, when.inserted, [reader.bracketed()])
            reader.end()
            if self.variables.values:
                raise Untranslatable("a MERGE that sets a variable")
            yield from (when.holds, *when.setting.values())

    def _step(self, case: str, row_id: int | None, cells: Cells) -> Iterator[Step]:
        whens = (each for each in self.whens if each.case == case and each.holds.compute(cells))
        if when := next(whens, None):
            given = None if when.action == "DELETE" else computed(when.setting, cells)
            yield Step(row_id, given, cells)

    def steps(self) -> Iterator[Step]:
        for when in self.whens:
            if when.inserted is not None:
                self.subject.require_identity_setting(self.scope, when.inserted)
        updated: dict[int, bool] = {}
        for cells in list(self.joined()):
            row_id = self.subject.row_id.compute(cells)
            for step in self._step("NOT MATCHED" if row_id is None else "MATCHED", row_id, cells):
                if row_id in updated and (updated[row_id] or step.given is not None):
                    raise failure(
                        8672, "MERGE would update a row twice: several source rows match it."
                    )
                if row_id is not None:
                    updated[row_id] = step.given is not None
                yield step
        # For OUTPUT, such a row's source is all nulls.
        nulls = dict.fromkeys(
            each for output in self.shown for v in output.values for each in v.leaves
        )
        for cells in list(self.left_over()) if self.left_over else ():
            yield from self._step(
                "NOT MATCHED BY SOURCE", self.own_id.compute(cells), nulls | cells
            )


def merge(database: "Database", commons: Words, reader: Reader) -> Work:
    read = _Merge(database, commons, reader)
    return changing(read.plan, read.subject, read.actions, read.shown, read.steps)
