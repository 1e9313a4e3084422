"""Applying assignments to rows: quickly while all is well, and row by row to say what is not."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace

from factory.connectors.errors import ConnectorError
from factory.connectors.rows import types
from factory.connectors.rows.base import Reject, Rows
from factory.connectors.rows.mapping import PREVIOUS, Assignment, Step
from factory.connectors.rows.types import MOMENTS, NUMBERS, TEXT
from factory.connectors.rows.workspace import Workspace, literal, matches
from factory.definitions.base import describe

# What the quick query fails with.
MISFIT = "A value does not fit its column"


@dataclass(frozen=True)
class Check:
    fails: str  # a condition
    source: int
    complaint: str  # follows the value
    code: str = "TypeConversionFailure"
    advice: str = ""  # left out for a value without digits, which no culture would help

    def explain(self, value: str | None) -> str:
        if value is None:
            return f"the value {self.complaint}"
        advice = self.advice if any(map(str.isdigit, value)) else ""
        return f"{describe(value)} {self.complaint}{advice}"


class Converted:
    def __init__(self, rows: Rows, assignments: list[Assignment]) -> None:
        self.rows = rows
        self.assignments = assignments
        self.checks = [
            check for n, each in enumerate(assignments) for check in self._checks(n, each)
        ]

    def quickly(self) -> Rows:
        """Rows whose query raises MISFIT at the first bad value."""
        guard = f" WHERE if({self._fault} IS NULL, true, error({literal(MISFIT)}))"
        return self._result(self._layers(self.rows.query) + (guard if self.checks else ""))

    def sifted(self, reject: Reject, workspace: Workspace) -> Rows:
        """The good rows, once `reject` has had the others."""
        numbered = self._layers(f"SELECT row_number() OVER () AS n, * FROM ({self.rows.query})")
        texts = ", ".join(types.as_text(f"c{n}", c.type) for n, c in enumerate(self.rows.columns))
        query = f"SELECT n, {self._fault} AS fault, {texts} FROM {numbered} WHERE fault IS NOT NULL"
        kept_before: list[int] = []  # for each bad row, the number of good rows before it
        cursor = workspace.db.execute(query)
        while batch := cursor.fetchmany(1000):
            for number, fault, *values in batch:
                check = self.checks[fault]
                message = (
                    f"{self.rows.origin}, {self.rows.place(number)}, column "
                    f"'{self.rows.columns[check.source].name}': "
                    f"{check.explain(values[check.source])}"
                )
                reject(ConnectorError(message, check.code), values)
                kept_before.append(number - 1 - len(kept_before))
        good = self._result(f"{self._layers(self.rows.query)} WHERE {self._fault} IS NULL")
        return replace(good, place=lambda n: self.rows.place(n + bisect_right(kept_before, n - 1)))

    @property
    def _fault(self) -> str:
        cases = " ".join(f"WHEN {check.fails} THEN {n}" for n, check in enumerate(self.checks))
        return f"CASE {cases} END"

    def _result(self, source: str) -> Rows:
        values = ", ".join(
            f"{_name(n, each, len(each.steps))} AS out{n}"
            for n, each in enumerate(self.assignments)
        )
        # Named in two steps, as the conditions refer to the source's own c0, c1 and so on.
        outer = ", ".join(f"out{n} AS c{n}" for n in range(len(self.assignments)))
        query = f"SELECT {outer} FROM (SELECT {values} FROM {source})"
        columns = [each.column for each in self.assignments]
        return Rows(query, columns, self.rows.origin, place=self.rows.place)

    def _layers(self, query: str) -> str:
        """Each conversion as a column of its own, so that it is computed once."""
        for depth in range(max(len(each.steps) for each in self.assignments)):
            added = ", ".join(
                f"{each.steps[depth].sql.replace(PREVIOUS, _name(n, each, depth))} "
                f"AS {_name(n, each, depth + 1)}"
                for n, each in enumerate(self.assignments)
                if depth < len(each.steps)
            )
            query = f"SELECT *, {added} FROM ({query})"
        return f"({query})"

    def _checks(self, n: int, assignment: Assignment) -> Iterator[Check]:
        source, column = assignment.source, assignment.column
        have = self.rows.columns[source].type
        for depth, step in enumerate(assignment.steps):
            before, after = _name(n, assignment, depth), _name(n, assignment, depth + 1)
            # Blank text is no number or date, but it is no mistake either.
            given = f"trim({before}) <> ''" if have == TEXT else f"{before} IS NOT NULL"
            if step.type != TEXT:
                fails = f"{after} IS NULL AND {given}"
                yield Check(fails, source, _complaint(step.type), advice=_advice(have, step))
            have = step.type
        value = _name(n, assignment, len(assignment.steps))
        if not column.nullable:
            complaint = f"is empty, and the sink's column '{column.name}' takes no nulls."
            yield Check(f"{value} IS NULL", source, complaint, "NullNotAllowed")
        if column.length and column.type == TEXT:
            complaint = f"is longer than the {column.length} characters that '{column.name}' takes."
            yield Check(f"length({value}) > {column.length}", source, complaint, "DataTruncated")
        if column.cuts:
            fails = f"regexp_matches({types.as_text(value, have)}, {literal(column.cuts)})"
            yield Check(
                fails,
                source,
                f"would be rounded by '{column.name}', and allowDataTruncation is false.",
            )
        if column.choices and have == TEXT:
            listed = ", ".join(map(literal, column.choices))
            fails = f"{matches(value, '[ +-]*[0-9]+ *')} AND {value} NOT IN ({listed})"
            yield Check(fails, source, f"is none of the values that '{column.name}' takes.")


def _name(n: int, assignment: Assignment, depth: int) -> str:
    return f"v{n}_{depth}" if depth else f"c{assignment.source}"


def _complaint(want: str) -> str:
    name = want if types.kind_of(want) is types.Kind.DECIMAL else types.to_interim(want)
    return f"cannot be converted to {name}."


def _advice(have: str, step: Step) -> str:
    want = step.type
    if step.advice:
        return step.advice
    if have == TEXT and types.kind_of(want) in MOMENTS:
        return " Give the mapping the format of these dates, such as dd/MM/yy."
    if have == TEXT and types.kind_of(want) in NUMBERS:
        return " For numbers such as 1.234,5 or 1,234.5, give the mapping a culture."
    return ""
