"""Renaming in JSON: each function changes its document in place, and no more than it must.

Those of members return their doubts: the places that may mean the old name, but cannot be followed.
"""

from factory.definitions.renaming.doubts import doubts_about
from factory.definitions.renaming.members import (
    calls_of,
    names_in,
    passes,
    reads,
    rename_activity,
    rename_argument,
    rename_member,
)
from factory.definitions.renaming.references import may_refer, rename_definition, rename_references

__all__ = [
    "calls_of",
    "doubts_about",
    "may_refer",
    "names_in",
    "passes",
    "reads",
    "rename_activity",
    "rename_argument",
    "rename_definition",
    "rename_member",
    "rename_references",
]
