"""Made-up events that fit a trigger, for previews and as a start for a test event."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from factory.definitions.base import Json, member
from triggers.events.definition import AdvancedFilter, BlobEventsProperties, CustomEventsProperties
from triggers.events.messages import Blob, Message

_DATA_KEY = re.compile(r"\bevent\??\.data((?:\??\.\w+)+)", re.IGNORECASE)


def of_storage(typed: BlobEventsProperties, id_: str, time: str) -> Message:
    wanted = typed.type_properties
    container, _, rest = wanted.prefix[1:].partition("/")
    start, end = rest[len("blobs/") :], wanted.blob_path_ends_with
    if whole := re.fullmatch(r"/([^/]+)/blobs/(.+)", end):
        blob = Blob(whole[1], whole[2], 1024)
    else:
        named = "." in start.rpartition("/")[2] and start.lower().endswith(end.lower())
        name = start if named else f"{start}example{end or '.csv'}"
        blob = Blob(container or "container", name, 1024)
    return Message.about(blob, wanted.events[0], id_=id_, time=time, topic=wanted.scope)


def of_custom(typed: CustomEventsProperties, id_: str, time: str) -> Message:
    """Its data has the keys that the filters and the pipelines' parameters read."""
    wanted = typed.type_properties
    event: Json = {
        "id": id_,
        "subject": f"{wanted.subject_begins_with}example{wanted.subject_ends_with}",
        "eventType": wanted.events[0],
        "eventTime": time,
        "data": {},
        "dataVersion": "1.0",
    }
    for each in wanted.advanced_filters:
        for value in _candidates(each):
            if each.operator.holds(value, each.operands):
                _put(event, each.key.strip().split("."), value)
                break
    read = _DATA_KEY.findall(json.dumps([link.parameters for link in typed.links]))
    for key in sorted(read, key=len, reverse=True):
        _put(event, f"data{key}".replace("?", "").split("."), "example")
    return Message(event)


def _candidates(wanted: AdvancedFilter) -> Iterator[Any]:
    if wanted.operator.takes == "text":
        yield from (str(wanted.given[0]), "example", "")
    elif wanted.operator.takes == "nothing":
        yield from (None, "example")
    elif wanted.operator.takes == "boolean":
        yield wanted.operands[0]
    else:
        first = wanted.operands[0]
        number = first[0] if isinstance(first, list) else first
        yield from (number, number + 1, number - 1)


def _put(event: Json, keys: list[str], value: Any) -> None:
    """Set a key that is not yet set, unless a plain value stands where its object should."""
    target = event
    with suppress(AttributeError, TypeError):
        for key in keys[:-1]:
            found = member(target, key)
            target = target.setdefault(key, {}) if found is None else found
        if member(target, keys[-1]) is None:
            target[keys[-1]] = value
