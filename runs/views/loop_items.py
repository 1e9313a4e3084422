"""Short names for the items of a ForEach."""

import re
from collections.abc import Iterable
from typing import Any

from factory.definitions.base import member
from factory.definitions.checks.outline import Outline
from factory.definitions.secrets import MASK, mask
from factory.fields import storable
from factory.models import document_of, key_of
from factory.ui.formats import as_text
from runs import scopes
from runs.models import ActivityRun, PipelineRun
from runs.views.taint import Taint, masked_names

LONGEST = 60
# The first few items decide which member names them all, so that every page agrees.
COMPARED = 20
# An object is named by a member whose name, without punctuation, fits the earliest of these.
_TELLING = [
    re.compile(each)
    for each in (
        "name",
        "(source|src)?(table|file|entity|object)(name)?",
        ".*(table|file|entity|object)(name)?",
        ".*name",
        "title|label|key|path|id",
        ".*(path|folder|id)",
    )
]


def secure_loops(run: PipelineRun) -> set[str]:
    """The keys of the activities that handle something secure, ForEach among them."""
    outline = Outline(member(document_of(run.version_id), "properties", "activities"))
    shared = mask(scopes.pipeline_values(run)["globalParameters"], known=run.secrets)
    return Taint([outline], masked_names(run.parameters), masked_names(shared), run).activities


def open_items(loop: ActivityRun, secure: set[str]) -> list[Any]:
    """A ForEach's items, yet to be masked, or none if they are secure."""
    is_secure = loop.secure_input or key_of(loop.name) in secure
    items = None if is_secure else member(loop.input, "items")
    return items if isinstance(items, list) else []


def labels_of(items: list[Any], indexes: Iterable[int], secrets: set[str]) -> dict[int, str]:
    """A label is empty if nothing about its item can be shown."""
    wanted = [index for index in indexes if index < len(items)]
    shown = mask([*(items[index] for index in wanted), *items[:COMPARED]], known=secrets)
    key = _telling_key([each for each in shown[len(wanted) :] if isinstance(each, dict)])
    return {
        index: _label(each.get(key, each) if isinstance(each, dict) else each)
        for index, each in zip(wanted, shown, strict=False)
    }


def _telling_key(rows: list[dict[str, Any]]) -> str | None:
    """A member that tells the rows apart is better than one with a better name."""

    def rank(key: str) -> tuple[bool, int, bool]:
        plain = re.sub(r"[\W_]", "", key).lower()
        fits = (index for index, each in enumerate(_TELLING) if each.fullmatch(plain))
        is_constant = len(rows) > 1 and all(row.get(key) == rows[0][key] for row in rows)
        return is_constant, next(fits, len(_TELLING)), not isinstance(rows[0][key], str)

    first = rows[0] if rows else {}
    usable = [key for key, value in first.items() if isinstance(value, str | int) and _label(value)]
    return min(usable, key=rank, default=None)


def _label(value: Any) -> str:
    text = "null" if value is None else as_text(value)
    if MASK in text:
        return ""
    text = " ".join(text[: LONGEST * 10].split())
    return storable(text if len(text) <= LONGEST else f"{text[: LONGEST - 1]}…")
