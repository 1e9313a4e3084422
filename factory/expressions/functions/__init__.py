"""The language's functions. Each module is a family, and registers itself when imported."""

from importlib import import_module
from pkgutil import iter_modules

from .registry import FUNCTIONS, Function, lookup

__all__ = ["FUNCTIONS", "Function", "lookup"]

for _family in iter_modules(__path__):
    import_module(f"{__name__}.{_family.name}")
