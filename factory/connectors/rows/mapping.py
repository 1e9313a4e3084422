"""Which source column goes to which sink column, and through which types."""

from dataclasses import dataclass, replace

from factory.connectors.errors import ConnectorError
from factory.connectors.rows import types
from factory.connectors.rows.base import Column, Rows
from factory.connectors.rows.conversion import Style, convert
from factory.connectors.rows.translator import Side, Translator
from factory.connectors.rows.types import TEXT


@dataclass(frozen=True)
class Target:
    """What is known of a sink before anything is written to it."""

    name: str = "the sink"
    columns: list[Column] | None = None  # None if it takes any
    is_text: bool = False
    holds_documents: bool = False


@dataclass(frozen=True)
class Assignment:
    source: int
    column: Column
    # The conversions on the way: each a type, and SQL with PREVIOUS for the value so far.
    steps: list[tuple[str, str]]


PREVIOUS = "\x01previous\x01"


def assign(rows: Rows, translator: Translator, target: Target) -> list[Assignment]:
    mappings = translator.mappings or _default(rows, target)
    if all(sink.ordinal for _, sink in mappings):
        mappings = sorted(mappings, key=lambda pair: pair[1].ordinal)
    assignments = []
    for source, sink in mappings:
        index = _find(source, rows.columns, rows.origin)
        have = rows.columns[index]
        column = _sink_column(sink, have, target, rows.origin)
        steps = _steps(have.type, source, sink, column, translator, target)
        type_name = steps[-1][0] if steps else have.type
        assignments.append(Assignment(index, replace(column, type=type_name), steps))
    names = [each.column.name for each in assignments]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        message = f"Two columns would both be written as '{twice}'."
        raise ConnectorError(message, "UserErrorInvalidColumnMapping")
    return assignments


def _default(rows: Rows, target: Target) -> list[tuple[Side, Side]]:
    """Every column, under its own name."""
    names = [column.name for column in rows.columns]
    is_unnamed = names == [f"Prop_{n}" for n in range(len(names))]
    table = [column.name for column in target.columns or []]
    if is_unnamed and table and "Prop_0" not in table:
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
    start: str, source: Side, sink: Side, column: Column, translator: Translator, target: Target
) -> list[tuple[str, str]]:
    reading = Style(translator.settings, source.format or sink.format, source.culture)
    writing = Style(translator.settings, sink.format, sink.culture)
    route = [source.type if start == TEXT else None]
    route.append(column.type if target.columns is not None else sink.type)
    steps, current = [], start
    for type_name in filter(None, route):
        if type_name != current:
            style = writing if type_name == TEXT else reading
            steps.append((type_name, convert(PREVIOUS, current, type_name, style)))
            current = type_name
    if target.is_text and current != TEXT:
        styled = convert(PREVIOUS, current, TEXT, writing)
        if styled != types.as_text(PREVIOUS, current):
            steps.append((TEXT, styled))
    return steps
