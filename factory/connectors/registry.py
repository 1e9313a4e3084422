"""Which code serves which type of linked service. A connector is a module that registers."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from factory.connectors.formats.base import Format
    from factory.connectors.stores.base import Store
    from factory.connectors.tables import Tables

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

    def find(self, name: str) -> T | None:
        _import_connectors()
        return self.entries.get(name.lower())


# By type of linked service.
stores: Registry[type["Store"]] = Registry({})
tables: Registry[type["Tables"]] = Registry({})
# By the scheme of a binding's URL.
store_schemes: Registry[type["Store"]] = Registry({})
# By type of dataset.
formats: Registry[type["Format"]] = Registry({})


@cache
def _import_connectors() -> None:
    """Every module is imported, so each must leave its heavy libraries until it is used."""
    package = import_module(__package__)
    for module in pkgutil.walk_packages(package.__path__, f"{__package__}."):
        import_module(module.name)
