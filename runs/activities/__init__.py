"""Activity types. A module here registers its own with `@control` or `@task`."""

import pkgutil
from functools import cache
from importlib import import_module

from runs.activities.base import Control, Task, registry


def find(type_name: str) -> Control | Task | None:
    _import_all()
    return registry.get(type_name.lower())


@cache
def _import_all() -> None:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
