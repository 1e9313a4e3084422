"""Which source column goes to which sink column, and through which types."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from factory.connectors.errors import ConnectorError
from factory.connectors.rows import types
from factory.connectors.rows.base import Column, Rows
from factory.connectors.rows.conversion import convert
from factory.connectors.rows.style import Style
from factory.connectors.rows.translator import Side, Translator
from factory.connectors.rows.types import MOMENTS, TEXT, Kind


@dataclass(frozen=True)
class Target:
    """What is known of a sink before anything is written to it."""

    name: str = "the sink"
    columns: list[Column] | None = None  # None if it takes any
    is_text: bool = False
    holds_documents: bool = False
    # For each type that it lacks, the one that it uses. Only if it makes its own columns.
    substitutes: Mapping[str, str] | None = field(default_factory=dict)
    by_position: bool = False


@dataclass(frozen=True)
class Step:
    type: str
    sql: str  # with PREVIOUS for the value so far
    advice: str = ""  # for a value that does not fit, if the step must be exact
    # Whether it reads dates from text, and nothing says if they start with the day.
    needs_order: bool = False


@dataclass(frozen=True)
class Assignment:
    source: int
    column: Column
    steps: list[Step]


PREVIOUS = "\x01previous\x01"
_NO_TYPE = (
    " The sink has no type that holds it exactly. Map the column to String to keep it, or to a "
    "type with a precision and scale to have it cut."
)
_GUESSED = " The source declares no type, so no digit may be lost. Give it one in the mapping."
_STRICT = " Nothing may be rounded or cut, as allowDataTruncation is false."


def assign(
    rows: Rows, translator: Translator, target: Target, day_first: Mapping[int, bool | None]
) -> list[Assignment]:
    """`day_first` is by the position of a source column, where its values have been looked at."""
    mappings = translator.mappings or _default(rows, target)
    if all(sink.ordinal for _, sink in mappings):
        mappings = sorted(mappings, key=lambda pair: pair[1].ordinal)
    if target.by_position and target.columns is not None:
        mappings = _in_order(mappings, target.columns)
    assignments = []
    for source, sink in mappings:
        index = _find(source, rows.columns, rows.origin)
        have = rows.columns[index]
        column = _sink_column(sink, have, target, rows.origin)
        reading = Style(
            translator.settings, source.format or sink.format, source.culture, day_first.get(index)
        )
        steps = _steps(have, source, sink, column, reading, target)
        type_name = steps[-1].type if steps else have.type
        column = replace(column, type=type_name, cuts="" if reading.truncates else column.cuts)
        column = replace(column, is_inferred=have.is_inferred and not steps)
        assignments.append(Assignment(index, column, steps))
    names = [each.column.name for each in assignments]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        message = f"Two columns would both be written as '{twice}'."
        raise ConnectorError(message, "UserErrorInvalidColumnMapping")
    return assignments


def _in_order(mappings: list[tuple[Side, Side]], columns: list[Column]) -> list[tuple[Side, Side]]:
    if len(mappings) != len(columns):
        raise ConnectorError(
            f"The procedure's table type has {len(columns)} columns, but {len(mappings)} came.",
            "UserErrorInvalidColumnMapping",
        )
    named = zip(mappings, columns, strict=True)
    return [(source, replace(sink, name=column.name)) for (source, sink), column in named]


def _default(rows: Rows, target: Target) -> list[tuple[Side, Side]]:
    """Every column, under its own name."""
    names = [column.name for column in rows.columns]
    is_unnamed = names == [f"Prop_{n}" for n in range(len(names))]
    table = [column.name for column in target.columns or []]
    if is_unnamed and table and not target.by_position and "Prop_0" not in table:
        raise ConnectorError(
            f"{rows.origin} is read without a header, so its columns have no names to match with "
            f"those of {target.name}. Set firstRowAsHeader, or give the Copy a mapping.",
            "UserErrorInvalidColumnMappingColumnNotFound",
        )
    return [(Side(ordinal=n), Side(name)) for n, name in enumerate(names, 1)]


def _find(side: Side, columns: list[Column], owner: str) -> int:
    names = [column.name for column in columns]
    if side.label in names:
        return names.index(side.label)
    if 0 < side.ordinal <= len(names):
        return side.ordinal - 1
    # Azure would refuse a name that differs in case or spaces, but it can mean only one column.
    alike = [n for n, name in enumerate(names) if _loosely(name) == _loosely(side.label)]
    if len(alike) == 1:
        return alike[0]
    wanted = f"'{side.label}'" if side.label else f"number {side.ordinal}"
    shown = ", ".join(f"'{name[:80]}'" for name in names[:50])
    raise ConnectorError(
        f"There is no column {wanted} in {owner}, which has: {shown}.",
        "UserErrorInvalidColumnMappingColumnNotFound",
    )


def _loosely(name: str) -> str:
    return name.strip().casefold()


def _sink_column(sink: Side, have: Column, target: Target, origin: str) -> Column:
    if target.columns is not None:
        sink = sink if sink.label or sink.ordinal else replace(sink, name=have.name)
        try:
            return target.columns[_find(sink, target.columns, target.name)]
        except ConnectorError as error:
            raise ConnectorError(f"Copying {origin}: {error.message}", error.code) from None
    steps = sink.path.steps if sink.path else ()
    if any(isinstance(step, int) for step in steps):
        message = f"Rows cannot be written into an array, as the path '{sink.label}' asks."
        raise ConnectorError(message, "UserErrorInvalidColumnMapping")
    return Column(sink.label or have.name, path=tuple(map(str, steps)))


def _steps(
    have: Column, source: Side, sink: Side, column: Column, reading: Style, target: Target
) -> list[Step]:
    writing = Style(reading.settings, sink.format, sink.culture)
    steps: list[Step] = []

    def current() -> str:
        return steps[-1].type if steps else have.type

    def go(type_name: str | None, *, is_substitute: bool = False) -> None:
        if type_name is None or type_name in (current(), types.UNDECLARED):
            return
        kind = types.kind_of(type_name)
        # Earlier files may have had the column made for what they held.
        may_be_made = target.substitutes is not None and target.columns is not None
        is_guess = (
            have.is_inferred
            and not (source.type or sink.type)
            and (kind is Kind.INTEGER or (may_be_made and kind in (Kind.FLOAT, Kind.BOOLEAN)))
        )
        style = writing if kind is Kind.TEXT else reading
        reasons = {_NO_TYPE: is_substitute, _GUESSED: is_guess, _STRICT: not style.truncates}
        advice = next(filter(reasons.get, reasons), "")
        style = replace(style, is_exact=is_substitute or is_guess)
        is_unsaid = not (style.format_for(kind) or style.culture_name)
        needs_order = current() == have.type == TEXT and kind in MOMENTS and is_unsaid
        sql = convert(PREVIOUS, current(), type_name, style)
        steps.append(Step(type_name, sql, advice, needs_order))

    if have.type == TEXT or have.is_inferred:
        go(source.type)
    if target.columns is None or sink.type == column.type:
        go(None if _covers(sink.type, current()) else sink.type)
    own = None if target.substitutes is None else types.stored_as(current(), target.substitutes)
    if target.columns is None or column.type == own:
        go(own, is_substitute=True)
    else:
        go(column.type)
    if target.is_text and current() != TEXT:
        styled = convert(PREVIOUS, current(), TEXT, writing)
        if styled != types.as_text(PREVIOUS, current()):
            steps.append(Step(TEXT, styled))
    return steps


def _covers(mapped: str | None, declared: str) -> bool:
    """A mapping's Decimal or DateTime has no size, so it leaves a declared one as it is."""
    return bool(
        mapped and types.is_spelled(mapped) and types.kind_of(mapped) is types.kind_of(declared)
    )
