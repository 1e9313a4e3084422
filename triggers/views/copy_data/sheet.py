"""The answers so far. Only those that differ from what was suggested are kept."""

import base64
import json
import uuid
import zlib
from typing import Any

from django.http import HttpRequest, QueryDict

from factory.errors import Refused
from factory.fields import storable

Sheet = dict[str, list[str]]
_LATEST = "copy-data"
_MAX_BYTES = 1024 * 1024
# An answer that means nothing once another has changed starts with that one's prefix.
_DEPENDANTS = {"source": "from-", "sink": "to-"}


def packed(sheet: Sheet) -> str:
    """Short enough for an address, even with a hundred tables."""
    return base64.urlsafe_b64encode(zlib.compress(json.dumps(sheet).encode())).decode().rstrip("=")


def unpacked(text: str) -> Sheet:
    if not text:
        return {}
    try:
        content = zlib.decompressobj().decompress(base64.urlsafe_b64decode(f"{text}=="), _MAX_BYTES)
        return _checked(json.loads(content))
    except (ValueError, zlib.error, RecursionError):
        raise Refused("This address is cut off or damaged. Open Copy data again.") from None


def recalled(request: HttpRequest, text: str, own: str) -> Sheet:
    """The browser's Back leads to an older address. The answers given since then stay.

    `own` is the answer that the address decides: which folder is open.
    """
    sheet = unpacked(text) or {"id": [uuid.uuid4().hex[:8]]}
    latest = unpacked(request.session.get(_LATEST, ""))
    if "id" not in sheet or latest.get("id") != sheet["id"]:
        return sheet
    latest.pop(own, None)
    return latest | ({own: sheet[own]} if own in sheet else {})


def remembered(request: HttpRequest, sheet: Sheet) -> Sheet:
    request.session[_LATEST] = packed(sheet)
    return sheet


def with_posted(sheet: Sheet, posted: QueryDict) -> Sheet:
    """`suggested` names the fields that the page had, as an unticked box sends nothing."""
    try:
        suggested = _checked(json.loads(posted.get("suggested") or "{}"))
    except (ValueError, RecursionError):
        raise Refused("The form is damaged. Reload the page.") from None
    given = {name: posted.getlist(name) for name in suggested}
    changed = {name: each for name, each in given.items() if each != suggested[name]}
    kept = {name: each for name, each in sheet.items() if name not in suggested}
    return _without_stale(sheet, kept | changed)


def with_answer(sheet: Sheet, name: str, answer: str) -> Sheet:
    return _without_stale(sheet, sheet | {name: [answer]})


def _without_stale(old: Sheet, new: Sheet) -> Sheet:
    stale = tuple(start for name, start in _DEPENDANTS.items() if old.get(name) != new.get(name))
    return {name: each for name, each in new.items() if not name.startswith(stale)}


def _checked(sheet: Any) -> Sheet:
    if not isinstance(sheet, dict) or not all(
        isinstance(each, list) and all(isinstance(it, str) and storable(it) == it for it in each)
        for each in sheet.values()
    ):
        raise ValueError("not a sheet")
    return sheet
