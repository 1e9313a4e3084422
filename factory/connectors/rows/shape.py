"""From a part, through its additions, mapping and conversions, to whoever takes the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TypeVar

from factory.connectors.errors import ConnectorError
from factory.connectors.rows import long_numbers
from factory.connectors.rows.base import Column, Reject, Rows
from factory.connectors.rows.day_order import DayOrders
from factory.connectors.rows.documents import flatten
from factory.connectors.rows.mapping import Target, assign
from factory.connectors.rows.sources import Part
from factory.connectors.rows.translator import JsonPath, Translator
from factory.connectors.rows.types import TEXT
from factory.connectors.rows.validation import MISFIT, Converted
from factory.connectors.rows.workspace import Workspace, literal

T = TypeVar("T")


def refuse(error: ConnectorError, values: object) -> None:
    raise error


@dataclass
class Shaper:
    workspace: Workspace
    translator: Translator
    target: Target
    reject: Reject = refuse
    culture: str = ""  # the factory's
    parts: Sequence[Part] = field(default_factory=list)  # all of the Copy's

    def deliver(self, part: Part, take: Callable[[Rows], T]) -> T | None:
        """Give `take` the part's rows; None if it has no columns.

        Queries are lazy, so trouble with the file shows only inside `take`. It is then called
        again with rows that were read more carefully, so it must be safe to repeat.
        """
        return self._reading(part, self.reject, lambda rows: self._attempt(rows, part, take))

    def _reading(self, part: Part, reject: Reject, use: Callable[[Rows], T | None]) -> T | None:
        import duckdb

        rows = part.read() or self._as_mapped(part)
        if rows is None:
            return None
        try:
            is_mapped = self.translator.mappings or self.translator.collection
            while rows.reread and not (rows.pick and is_mapped):
                try:
                    if rows.query:
                        return use(rows)
                except duckdb.InvalidInputException as error:
                    if not any(word in str(error) for word in ("CSV", "JSON", "maximum_object")):
                        raise
                rows = rows.reread(reject)
            return use(rows)
        except duckdb.Error as error:
            raise failure(error, rows.origin) from error

    def _as_mapped(self, part: Part) -> Rows | None:
        """For an empty file: no rows, in the columns that the mapping reads."""
        sides = [source for source, _ in self.translator.mappings]
        names = [f"Prop_{n}" for n in range(max((each.ordinal for each in sides), default=0))]
        added = dict(part.additions)
        names += [each.label for each in sides if each.label and each.label not in added]
        columns = [Column(name, is_inferred=True) for name in dict.fromkeys(names)]
        cells = ", ".join(f"CAST(NULL AS VARCHAR) AS c{n}" for n in range(len(columns)))
        return Rows(f"SELECT {cells} LIMIT 0", columns, part.relative) if columns else None

    def _attempt(self, rows: Rows, part: Part, take: Callable[[Rows], T]) -> T | None:
        import duckdb

        if rows.documents and self._keeps_documents:
            return take(_extend_documents(rows, part))
        rows, translator = self._flat(rows, part)
        if not rows.columns:
            return None
        orders: dict[int, bool | None] = {}
        while True:
            assignments = assign(rows, translator, self.target, orders)
            converted = Converted(rows, assignments)
            try:
                return take(converted.quickly())
            except duckdb.InvalidInputException as error:
                if MISFIT not in str(error):
                    raise
            # Only now, since most dates start with the year, and looking takes a pass of its own.
            unsettled = {
                each.source for each in assignments if any(s.needs_order for s in each.steps)
            }
            found = {n: self._orders.day_first(rows, n) for n in sorted(unsettled - orders.keys())}
            if all(order is None for order in found.values()):
                break
            orders |= found
        if rows.reread and self.reject is not refuse:
            # Nothing may be rejected twice, so find out first whether the file reads to its end.
            self.workspace.db.execute(f"SELECT count(COLUMNS(*)) FROM ({rows.query})").fetchall()
        return take(converted.sifted(self.reject, self.workspace))

    @cached_property
    def _orders(self) -> DayOrders:
        return DayOrders(self.workspace, self.culture, self._survey)

    def _survey(self, name: str) -> None:
        def note(part: Part, rows: Rows) -> None:
            rows, _ = self._flat(rows, part)
            for position, column in enumerate(rows.columns):
                if (column.name, column.type) == (name, TEXT):
                    self._orders.note(rows, position)

        for part in self.parts if len(self.parts) > 1 else ():
            self._reading(part, lambda error, values: None, partial(note, part))

    def _flat(self, rows: Rows, part: Part) -> tuple[Rows, Translator]:
        rows, translator = self._flatten(rows, part) if rows.documents else (rows, self.translator)
        return _extend(rows, part) if rows.columns else rows, translator

    @property
    def _keeps_documents(self) -> bool:
        translator = self.translator
        return self.target.holds_documents and not (translator.mappings or translator.collection)

    def _flatten(self, rows: Rows, part: Part) -> tuple[Rows, Translator]:
        """Flat rows, and the translator with its paths turned into their ordinals."""
        added = {name for name, _ in part.additions}
        sides, mappings = [], []
        for source, sink in self.translator.mappings:
            if source.label not in added:
                path = source.path or JsonPath((source.name,), from_root=False)
                sides.append(replace(source, path=path))
                source = replace(source, name="", path=None, ordinal=len(sides))
            mappings.append((source, sink))
        if rows.pick:
            flat = rows.pick(sides, self.translator.collection)
        else:
            paths = [side.path for side in sides if side.path]
            flat = flatten(rows, paths, self.translator.collection, self.workspace)
        return flat, replace(self.translator, mappings=mappings)


def _extend(rows: Rows, part: Part) -> Rows:
    columns, values = list(rows.columns), ["*"]
    for name, value in part.additions:
        names = [column.name for column in columns]
        if name in names:
            message = f"{rows.origin} already has a column '{name}', so it cannot be added."
            raise ConnectorError(message, "DuplicateColumnName")
        column, sql = Column(name), _constant(value, part)
        if value and value.startswith("$$COLUMN:"):
            original = value.removeprefix("$$COLUMN:")
            if original not in names:
                raise ConnectorError(f"{rows.origin} has no column '{original}' to duplicate.")
            index = names.index(original)
            column, sql = replace(columns[index], name=name), f"c{index}"
        values.append(f"{sql} AS c{len(columns)}")
        columns.append(column)
    return replace(rows, query=f"SELECT {', '.join(values)} FROM ({rows.query})", columns=columns)


def _extend_documents(rows: Rows, part: Part) -> Rows:
    if not part.additions:
        return rows
    members = ", ".join(
        f"{literal(name)}, json_extract(c0, {literal('/' + value.removeprefix('$$COLUMN:'))})"
        if value and value.startswith("$$COLUMN:")
        else f"{literal(name)}, {_constant(value, part)}"
        for name, value in part.additions
    )
    merged = long_numbers.restored(f"json_merge_patch(c0, json_object({members}))")
    return replace(rows, query=f"SELECT {merged} AS c0 FROM ({long_numbers.protected(rows).query})")


def _constant(value: str | None, part: Part) -> str:
    if value is None:
        return "CAST(NULL AS VARCHAR)"
    paths = {"$$FILEPATH": part.relative, "$$FILENAME": part.relative.rpartition("/")[2]}
    return literal(paths.get(value, value))


def failure(error: Exception, origin: str) -> ConnectorError:
    """DuckDB's first line, which leaves out our query and its advice on options of its own."""
    reason = str(error).partition("\n")[0]
    if reason.startswith("Out of Memory"):
        reason = "it needs more memory than HEADRACE_COPY_MEMORY_MB allows."
    return ConnectorError(f"{origin}: {reason.removeprefix('Invalid Input Error: ')}")
