"""How a sink treats the rows that its table has. Each connector has its own key for that."""

from collections.abc import Collection

from factory.definitions.base import Json, member
from factory.definitions.shapes.scope import spelling

# Each key's word for an upsert. A sink that has several uses the first.
_UPSERT = {"tableActionOption": "Upsert", "writeMethod": "Upsert", "writeBehavior": "upsert"}
_APPENDING = ("", "none", "insert", "append", "copycommand", "bulkinsert")
_PROCEDURE = "sqlWriterStoredProcedureName"


class Lost(ValueError):
    """The new sink would append the rows that the old one merged or replaced."""

    def __init__(self, key: str) -> None:
        super().__init__(
            f"The new sink cannot write as the old one's {key} says, and would only add rows. "
            "Clear that setting first."
        )


def carry(sink: Json, keys: Collection[str]) -> None:
    """Say the same with the `keys` of the connector that the sink is changing to."""
    if member(sink, _PROCEDURE) and _PROCEDURE not in keys:
        raise Lost(_PROCEDURE)
    own = next((key for key in _UPSERT if key in keys), None)
    for key in _UPSERT:
        if key == own:
            continue
        word = str(sink.pop(spelling(sink, key), None)).strip().casefold()
        if own and word in ("upsert", "merge"):
            sink[spelling(sink, own)] = _UPSERT[own]
        elif word not in _APPENDING:
            raise Lost(key)
    if member(sink, "keyColumns") and not member(sink, "upsertSettings"):
        sink["upsertSettings"] = {"keys": sink.pop(spelling(sink, "keyColumns"))}
