"""Which set an event belongs to, and which member of it the event is."""

from contextlib import suppress
from datetime import datetime

from factory.definitions.base import Json
from factory.definitions.secrets import mask, secret_values
from factory.definitions.times import iso
from factory.errors import Refused
from factory.expressions import ExpressionError, Scope, evaluate, to_text
from triggers.events.definition import Gather

LONGEST = 2000


def scope_of(name: str, body: Json, stored_at: datetime) -> Scope:
    """Its clock shows when the event was stored, so that an outage changes no key."""
    time = iso(stored_at)
    values = {"name": name, "startTime": time, "scheduledTime": time, "outputs": {"body": body}}
    return Scope(trigger=values, now=time)


def place_of(gather: Gather, name: str, body: Json, stored_at: datetime) -> tuple[str, str]:
    """The key and the member's name. Raises Refused."""
    scope = scope_of(name, body, stored_at)
    key = gather.key and _text("key", gather.key, scope, body)
    if gather.member:
        return key, _text("member", gather.member, scope, body)
    if "fileName" not in body:
        return key, body["event"]["id"]
    path = f"{body['folderPath']}/{body['fileName']}"
    return key, path if isinstance(gather.expect, int) else body["fileName"]


def name_of(gather: Gather, name: str, body: Json, stored_at: datetime) -> str | None:
    """For an event that is in a set already."""
    with suppress(Refused):
        return gather.rule.spelling(
            place_of(gather.model_copy(update={"key": ""}), name, body, stored_at)[1]
        )
    return None


def _text(option: str, expression: str, scope: Scope, body: Json) -> str:
    try:
        text = to_text(evaluate(expression, scope))
    except ExpressionError as error:
        known = secret_values(body)
        why = mask(str(error.sparing(known)), known=known, data=True)
        raise Refused(f"The event joined no set, as its {option} cannot be found. {why}") from None
    if not text.strip() or len(text) > LONGEST:
        size = f"over {LONGEST:,} characters long" if text.strip() else "empty"
        raise Refused(f"The event joined no set, as its {option} is {size}.")
    return text
