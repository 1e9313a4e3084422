"""Where the apps above this one add to its pages, from their AppConfig.ready."""

from collections.abc import Callable
from datetime import datetime

from factory.models import Factory

# By pipeline key: when a started trigger fires next (None if on an event), and its name.
Firings = dict[str, tuple[datetime | None, str]]

firings: list[Callable[[Factory], Firings]] = []


def next_firings(factory: Factory) -> Firings:
    return {key: each for find in firings for key, each in find(factory).items()}
