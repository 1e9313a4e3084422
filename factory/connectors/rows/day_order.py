"""Whether dates such as 02/03/2027, without a format or a culture, start with the day."""

from collections.abc import Callable
from dataclasses import dataclass, field

from factory.connectors.errors import ConnectorError
from factory.connectors.rows.base import Rows
from factory.connectors.rows.times import YEAR_LAST
from factory.connectors.rows.workspace import Workspace, literal
from factory.definitions.base import describe
from factory.expressions.cultures import find_culture

AZURE_CULTURE = "en-US"


@dataclass(frozen=True)
class Evidence:
    """A value of each kind, where the column has one."""

    day_first: str | None
    month_first: str | None
    either: str | None  # and the two readings differ
    any: str | None

    @classmethod
    def of(cls, rows: Rows, position: int, workspace: Workspace) -> "Evidence":
        readings = ", ".join(
            f"TRY_CAST(regexp_replace(v, {literal(YEAR_LAST)}, '{order}') AS DATE) AS {name}"
            for name, order in (("dm", r"\3-\2-\1"), ("md", r"\3-\1-\2"))
        )
        [found] = workspace.db.execute(
            "SELECT min(v) FILTER (dm IS NOT NULL AND md IS NULL), "
            "min(v) FILTER (md IS NOT NULL AND dm IS NULL), min(v) FILTER (dm <> md), min(v) "
            f"FROM (SELECT v, {readings} FROM (SELECT trim(c{position}) AS v FROM ({rows.query})) "
            f"WHERE regexp_matches(v, {literal(YEAR_LAST)}))"
        ).fetchall()
        return cls(*found)


@dataclass
class DayOrders:
    workspace: Workspace
    culture: str = ""  # the factory's
    # Has `note` called for the column of that name in each file of the Copy.
    ask_others: Callable[[str], None] = lambda name: None
    _shown: dict[str, set[bool]] = field(default_factory=dict)  # by column
    _asked: set[str] = field(default_factory=set)

    def note(self, rows: Rows, position: int) -> Evidence:
        found = Evidence.of(rows, position, self.workspace)
        shown = self._shown.setdefault(rows.columns[position].name, set())
        shown |= {order for order in (True, False) if (found.month_first, found.day_first)[order]}
        return found

    def day_first(self, rows: Rows, position: int) -> bool | None:
        """None if the column has no such dates."""
        name, found = rows.columns[position].name, self.note(rows, position)
        where = f"{rows.origin}, column '{name}'"
        if found.day_first and found.month_first:
            raise _refusal(
                f"{where}: {describe(found.day_first)} starts with the day, but "
                f"{describe(found.month_first)} with the month. Mend the file, or give the mapping "
                "a format so that the others count as bad rows."
            )
        order: bool | None
        if found.day_first or found.month_first:
            order = bool(found.day_first)
        elif not found.either:
            return False if found.any else None
        else:
            order = self._from_elsewhere(name)
            if order is None:
                raise self._undecided(rows, position, found.either)
        if order != starts_with_day(self.culture or AZURE_CULTURE):
            first = "day" if order else "month"
            self.workspace.warn(
                f"{where} was read with the {first} first, as its values show. "
                + (f"The factory's culture, {self.culture}," if self.culture else "Azure's en-US")
                + " has them the other way round, so give the mapping a format."
            )
        return order

    def _from_elsewhere(self, name: str) -> bool | None:
        if name not in self._asked:
            self._asked.add(name)
            self.ask_others(name)
        if len(self._shown[name]) == 1:
            return next(iter(self._shown[name]))
        return starts_with_day(self.culture) if self.culture else None

    def _undecided(self, rows: Rows, position: int, value: str) -> ConnectorError:
        numbered = f"SELECT row_number() OVER () AS n, c{position} AS v FROM ({rows.query})"
        query = f"SELECT min(n) FROM ({numbered}) WHERE trim(v) = {literal(value)}"
        [(number,)] = self.workspace.db.execute(query).fetchall()
        return _refusal(
            f"{rows.origin}, {rows.place(number)}, column '{rows.columns[position].name}': "
            f"{describe(value)} cannot be converted to a date, since it may start with the day or "
            "with the month, and no other value shows which. Give the mapping a format, such as "
            'dd/MM/yyyy, or a culture. To settle it for the whole factory, add "culture": "en-US" '
            "to headrace.json, which is what Azure assumes."
        )


def starts_with_day(culture: str) -> bool:
    pattern = find_culture(culture).patterns["d"]
    return pattern.index("d") < pattern.index("M")


def _refusal(message: str) -> ConnectorError:
    return ConnectorError(message, "TypeConversionFailure")
