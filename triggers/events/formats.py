"""Reads what publishers post: Event Grid events and CloudEvents 1.0, single or batched."""

import json
import math
from base64 import b64encode
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from dateutil.parser import isoparse

from factory.definitions.base import Json, describe, member
from factory.errors import Refused
from triggers.events.messages import Message

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 64
LONGEST = {"id": 1024, "eventType": 1024, "type": 1024, "subject": 4096}

_EVENT_GRID = ("id", "topic", "subject", "eventType", "eventTime", "data")
_VERSIONS = ("dataVersion", "metadataVersion")
_SPELLINGS = {name.casefold(): name for name in (*_EVENT_GRID, *_VERSIONS)}


class TooLarge(Refused):
    status = 413
    default_code = "RequestEntityTooLarge"

    def __init__(self) -> None:
        super().__init__(f"A request may hold at most 1 MB ({MAX_BYTES:,} bytes) of events.")


def read(body: bytes | str, topic: str, now: str) -> list[Message]:
    """Every event of a request, or Refused naming the first event and field at fault."""
    return messages_of(parse(body), topic, now)


def parse(body: bytes | str) -> list[Any]:
    if len(body) > MAX_BYTES:
        raise TooLarge
    document = _parse(body)
    return document if isinstance(document, list) else [document]


def messages_of(events: list[Any], topic: str, now: str) -> list[Message]:
    messages = []
    for number, event in enumerate(events, 1):
        try:
            messages.append(_message(event, topic, now))
        except ValueError as error:
            id_ = member(event, "id")
            named = f" (id {describe(id_)})" if isinstance(id_, str) and id_ else ""
            raise Refused(
                f"Event {number} of {len(events)}{named}: {error}. No event was accepted."
            ) from None
    return messages


def from_headers(headers: Mapping[str, str], body: bytes) -> Json:
    """A CloudEvent in binary mode, whose attributes are `ce-` headers."""
    if len(body) > MAX_BYTES:
        raise TooLarge
    event: Json = {
        name[3:].lower(): unquote(value)
        for name, value in headers.items()
        if name.lower().startswith("ce-")
    }
    if body:
        is_json = "json" in headers.get("Content-Type", "application/json").lower()
        event |= {"data": _parse(body)} if is_json else _as_data(body)
    return event


def _as_data(body: bytes) -> Json:
    try:
        return {"data": body.decode("utf-8-sig")}
    except UnicodeDecodeError:
        return {"data_base64": b64encode(body).decode()}


def _parse(body: bytes | str) -> Any:
    try:
        text = body.removeprefix("\ufeff") if isinstance(body, str) else body
        return json.loads(text, parse_float=_finite, parse_constant=_finite)
    except RecursionError:
        raise Refused(f"The events are nested more than {MAX_DEPTH} levels deep.") from None
    except ValueError as error:
        raise Refused(f"The events are not valid JSON: {error}.") from None


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:40]} is not a number that JSON can hold")
    return number


def _message(event: Any, topic: str, now: str) -> Message:
    if not isinstance(event, dict):
        raise ValueError(f"it must be an object, not {describe(event)}")
    given: Json = {_SPELLINGS.get(k.casefold()) or k: v for k, v in event.items() if v is not None}
    _check_depth(given)
    is_cloud = "specversion" in given or ("eventType" not in given and "source" in given)
    return Message(_cloud_event(given, topic, now) if is_cloud else _grid_event(given, topic))


def _grid_event(event: Json, topic: str) -> Json:
    _require(event, "id", "subject", "eventType", "eventTime")
    _check_time(event, "eventTime")
    if str(event.get("metadataVersion", "1")) != "1":
        raise ValueError(
            f"'metadataVersion' must be \"1\", not {describe(event['metadataVersion'])}"
        )
    named = event.get("topic") or topic
    if not isinstance(named, str) or last_segment(named).casefold() != topic.casefold():
        raise ValueError(f"'topic' must be left out or end in '{topic}', not {describe(named)}")
    return {**event, "topic": named, "metadataVersion": "1"} | {
        "dataVersion": event.get("dataVersion", "")
    }


def _cloud_event(event: Json, topic: str, now: str) -> Json:
    """It keeps its own attributes and gains Event Grid's, so one trigger serves both formats."""
    _require(event, "specversion", "id", "source", "type")
    if event["specversion"] != "1.0":
        raise ValueError(f"'specversion' must be \"1.0\", not {describe(event['specversion'])}")
    _require(event, *(name for name in ("subject", "time") if event.get(name, "") != ""))
    if event.get("time"):
        _check_time(event, "time")
    return {"subject": "", **event} | {
        "topic": topic,
        "eventType": event["type"],
        "eventTime": event.get("time") or now,
    }


def _require(event: Json, *names: str) -> None:
    for name in names:
        value = event.get(name, "")
        if not isinstance(value, str):
            raise ValueError(f"'{name}' must be text, not {describe(value)}")
        if not value.strip():
            raise ValueError(f"'{name}' is required")
        if len(value) > LONGEST.get(name, MAX_BYTES):
            raise ValueError(f"'{name}' may have at most {LONGEST[name]:,} characters")


def _check_time(event: Json, name: str) -> None:
    try:
        isoparse(event[name])
    except (ValueError, OverflowError):
        raise ValueError(
            f"'{name}' must be a time such as 2027-06-01T08:00:00Z, not {describe(event[name])}"
        ) from None


def _check_depth(event: Json) -> None:
    level: list[Any] = [event]
    for _ in range(MAX_DEPTH):
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        level = [value for values in inside for value in values if isinstance(value, dict | list)]
        if not level:
            return
    raise ValueError(f"'data' is nested more than {MAX_DEPTH} levels deep")


def last_segment(scope: str) -> str:
    """The name of the topic or storage account at the end of a resource id."""
    return scope.strip().rstrip("/").rpartition("/")[2]
