"""Which code serves which type of linked service. A connector is a module that registers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, Generic, TypeVar

from factory.connectors.files.formats.base import Format
from factory.connectors.files.stores.base import Store
from factory.connectors.rows.tables import Tables
from factory.modules import import_modules

T = TypeVar("T")
C = TypeVar("C", bound=type[Any])


@dataclass
class Registry(Generic[T]):
    entries: dict[str, T]

    def register(self, *names: str) -> Callable[[C], C]:
        def add(connector: Any) -> Any:
            self.entries.update({name.lower(): connector for name in names})
            return connector

        return add

    def names(self) -> list[str]:
        _import_connectors()
        return list(self.entries)

    def find(self, name: str) -> T | None:
        _import_connectors()
        return self.entries.get(name.lower())


# By type of linked service.
stores: Registry[type[Store]] = Registry({})
tables: Registry[type[Tables]] = Registry({})
# By the scheme of a binding's URL.
store_schemes: Registry[type[Store]] = Registry({})
# By type of dataset.
formats: Registry[type[Format]] = Registry({})


@cache
def _import_connectors() -> None:
    """These are imported together, so each leaves its heavy libraries until it is used."""
    import_modules(
        "factory.connectors.files.stores",
        "factory.connectors.files.formats",
        "factory.connectors.http",
    )
    import_module("factory.connectors.databases.connector")
