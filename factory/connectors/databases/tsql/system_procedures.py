"""SQL Server's own procedures that do something here."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.tables import creating, renaming

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.database import Database


def _rename(database: "Database", old: str, new: str, kind: str) -> int:
    with database.atomic():
        database.refresh()
        renaming.rename(database, old, new, kind.upper())
    return 0


def _refresh(database: "Database", written: str) -> int:
    if not (routine := database.definitions.routine(Name.parse(written))):
        raise failure(15165, f"There is no view or routine '{written}'.")
    with database.atomic():
        creating.fix_columns(database, routine)
    return 0


def _lock(database: "Database", *given: str) -> int:
    """A transaction already keeps all other writers waiting."""
    if "session" in map(str.lower, given[1:]):
        raise Untranslatable("an application lock whose owner is the session")
    return 0 if database.state.transactions.count else -999


_OWNER = "@LockOwner sysname = NULL"
_PRINCIPAL = "@DbPrincipal sysname = NULL"
# Each with its parameters, which it gets as text. It gives its status.
PROCEDURES: dict[str, tuple[str, Callable[..., int]]] = {
    "sp_getapplock": (
        f"@Resource nvarchar(255), @LockMode sysname, {_OWNER}, @LockTimeout int = 0, {_PRINCIPAL}",
        _lock,
    ),
    "sp_refreshsqlmodule": ("@name nvarchar(776)", _refresh),
    "sp_refreshview": ("@viewname nvarchar(776)", _refresh),
    "sp_releaseapplock": (f"@Resource nvarchar(255), {_OWNER}, {_PRINCIPAL}", _lock),
    "sp_rename": ("@objname nvarchar(1035), @newname sysname, @objtype sysname = NULL", _rename),
}
