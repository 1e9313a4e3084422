"""Choosing the database for a linked service: its binding, else the sandbox, else its own."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from django.utils.module_loading import import_string

from factory.connectors import folders, identity, patience, registry
from factory.connectors.databases import kinds, places
from factory.connectors.databases.backends.sandbox import TsqlOnSqlite
from factory.connectors.databases.backends.sqlite import Sqlite, allowed_file
from factory.connectors.databases.errors import CannotConnect
from factory.connectors.databases.read_only import read_only
from factory.connectors.databases.session import Session
from factory.connectors.errors import ConnectorError, Unsupported
from factory.connectors.resolve import LinkedService

if TYPE_CHECKING:
    from sqlalchemy.engine import URL

SCHEMES = {
    "mariadb": "mysql",
    "mssql": "tsql",
    "mysql": "mysql",
    "oracle": "oracle",
    "postgres": "postgres",
    "postgresql": "postgres",
    "snowflake": "snowflake",
    "sqlserver": "tsql",
}
# Each is imported when it is used, with its libraries.
BACKENDS = {
    "": "generic.Generic",
    "mysql": "mysql.MySql",
    "oracle": "oracle.Oracle",
    "postgres": "postgres.Postgres",
    "snowflake": "snowflake.Snowflake",
    "tsql": "sqlserver.SqlServer",
}


@contextmanager
def connect(service: LinkedService, timeout: float | None = None) -> Iterator[Session]:
    """Whatever has not been committed when the block ends is rolled back."""
    timeout = timeout or patience.limit()
    folders.check_own(service.factory)
    dialect, address = _address(service)
    address = _file_of(service) if service.sandboxed else address
    with closing(_open(service, dialect, address, timeout)) as session:
        unknown = "tsql" if session.dialect == "sqlite" else session.dialect
        session.written_in = kinds.dialect_of(service.type) or unknown
        named = places.database_name(service)
        # Where a sandbox's definition names no database, any name may mean this one.
        if named or not service.factory.sandbox or session.written_in == session.dialect:
            connected = "" if isinstance(address, str) else address.database or ""
            session.own_names = {named.lower(), connected.partition("/")[0].lower()}
        if isinstance(session, TsqlOnSqlite):
            session.name = named or session.name
        session.before_effect = service.resolver.before_effect
        session.allow(timeout)
        with read_only(session) if service.resolver.is_read_only else nullcontext():
            yield session


def _file_of(service: LinkedService) -> str:
    try:
        return str(places.path_of(service))
    except (OSError, ValueError, sqlite3.Error) as error:
        raise CannotConnect(
            f"Cannot find the sandbox's database for '{service.name}': {error}"
        ) from None


def holds_tables(service: LinkedService) -> bool:
    """Any other kind of service can be a database in a sandbox."""
    kind = service.type.lower()
    return not (
        registry.stores.find(kind) or kind in ("azurekeyvault", "azurefunction", "restservice")
    )


def _open(
    service: LinkedService, dialect: str, address: "URL | str", timeout: float | None
) -> Session:
    if isinstance(address, str):
        is_tsql = kinds.dialect_of(service.type) in ("tsql", None)
        return (TsqlOnSqlite if is_tsql else Sqlite)(address, timeout)
    signed = {}
    if service.binding is None and not address.username:
        signed["token"] = identity.token_for(service, identity.SQL, str(address.host))
    backend = _backend(service, dialect)
    session: Session = backend(address, timeout, bound=service.binding is not None, **signed)
    return session


def foresee(service: LinkedService) -> None:
    """Raise what connecting is sure to raise."""
    dialect, address = _address(service)
    if isinstance(address, str):
        allowed_file(address)
        return
    if service.binding is None and not address.username:
        identity.foresee_token(service, identity.SQL, str(address.host))
    elif service.binding is None:
        from factory.connectors.databases.addresses import require_password

        require_password(service, address)
    _backend(service, dialect).load_driver(address)


def backend_of(service: LinkedService) -> type[Session]:
    dialect, address = _address(service)
    return Sqlite if isinstance(address, str) else _backend(service, dialect)


def _address(service: LinkedService) -> tuple[str, "URL | str"]:
    """The dialect, and the URL of a server or the path of a SQLite file."""
    if service.binding is not None:
        return _bound_address(service, service.binding)
    if service.sandboxed:
        return "sqlite", str(places.folder_of(service.factory) / places.own_file(service.name))
    if not kinds.connectable(service.type):
        raise Unsupported(
            f"Headrace cannot connect to the {service.type} linked service '{service.name}'. "
            "Bind it to a database URL, or mock the activity."
        )
    from factory.connectors.databases.addresses import url_of

    dialect = str(kinds.dialect_of(service.type))
    return dialect, url_of(service, dialect)


def _bound_address(service: LinkedService, binding: str) -> tuple[str, "URL | str"]:
    scheme, _, rest = binding.partition("://")
    scheme = scheme.partition("+")[0].lower()
    if scheme == "sqlite" and (path := unquote(rest).removeprefix("/")):
        return "sqlite", path
    from sqlalchemy.engine import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        dialect, url = SCHEMES.get(scheme, ""), make_url(binding)
        if scheme in ("sqlite", "file", "http", "https", *registry.store_schemes.names()):
            raise ValueError
    except (ArgumentError, ValueError):
        raise ConnectorError(
            f"The linked service '{service.name}' is a database, so its binding must be a URL that "
            "starts with sqlite:///, postgresql://, mysql://, mssql:// or the name of another "
            "SQLAlchemy dialect.",
            "InvalidBinding",
        ) from None
    if rest.partition(":")[2].count("@") > 1:
        # Part of the password would be looked up as a host, and shown in the error.
        raise ConnectorError(
            f"In the binding of '{service.name}', write each @ as %40 but the one before the host.",
            "InvalidBinding",
        )
    return dialect, url


def _backend(service: LinkedService, dialect: str) -> Any:
    is_pool = dialect == "tsql" and service.type.lower() == "azuresqldw"
    name = "sqlserver.Synapse" if is_pool else BACKENDS[dialect]
    return import_string(f"factory.connectors.databases.backends.{name}")
