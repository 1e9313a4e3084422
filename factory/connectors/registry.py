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
    """These are imported together, so each leaves its heavy libraries until it is used."""
    for name in ("stores", "formats", "http", "databases"):
        package = import_module(f"{__package__}.{name}")
        for module in pkgutil.iter_modules(package.__path__):
            if name != "databases" or module.name == "connector":
                import_module(f"{package.__name__}.{module.name}")
