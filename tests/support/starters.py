"""Small, complete definitions of each kind."""

import json
from functools import cache
from importlib.resources import files

from factory.definitions.base import Json


@cache
def of(kind: str) -> dict[str, Json]:
    """Documents by their titles, the simplest first."""
    starters: dict[str, Json] = json.loads(
        files(__package__).joinpath("starters.json").read_bytes()
    )[kind]
    return starters
