"""WebActivity: call an endpoint, and poll it for as long as it answers 202."""

from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from django.utils import timezone

from factory.connectors import options
from factory.connectors.http.client import Response
from factory.connectors.identity import clouds, is_azure_kind
from factory.definitions import documents, vaults
from factory.definitions.base import Json, member
from factory.definitions.secrets import mask
from factory.expressions.foreseeing import is_unknown
from runs.activities.tasks import calls
from runs.engine.activity_types import ActivityError, Later, Output, task
from runs.engine.prospect import Prospect
from runs.engine.task_context import TaskContext

ERROR_CODE = "2108"
MAX_POLL_SECONDS = 3600
_ATTACHED = {"datasets": "dataset", "linkedServices": "linkedService"}


def check(context: Prospect) -> None:
    properties = context.properties
    for key, kind in _ATTACHED.items():
        for name in _attached(properties, key):
            if context.resolver.setup.siblings.get(kind, name) is None:
                context.resolver.note(f"There is no {kind} named '{name}'.", is_fault=True)
    is_get = options.text(properties, "method").upper() == "GET"
    is_for_vault = clouds.is_vault(options.text(properties, "authentication", "resource"))
    if is_get and (ask := _ask(context)):
        context.resolver.secret(ask)
    elif not (is_get and is_for_vault and is_unknown(member(properties, "url"))):
        calls.check(context)


@task("WebActivity", check=check, marks_effects=True, billed_as="ExternalActivity")
def web(context: TaskContext) -> Output | Later:
    method = options.choice(context.properties, "method", among=calls.METHODS)
    if method == "GET" and (secret := _from_vault(context)):
        return secret
    request = calls.with_message(calls.web_request(context), context, method, _body(context))
    if polled := context.state.get("location"):
        request = request.as_get().to(polled)
    response = calls.call(context, request, ERROR_CODE)
    if response.status == 202 and not options.flag(context.properties, "turnOffAsync"):
        location = response.headers.get("Location") or polled
        if location:
            return _poll_later(response, location, context.state.get("polls", 0))
    return calls.output_of(response)


def _from_vault(context: TaskContext) -> Output | None:
    """Pipelines read Key Vault with the factory's identity. Our own secrets come first."""
    url = options.text(context.properties, "url")
    if not (ask := _ask(context)):
        return None
    value = context.resolver.vaults.value(ask)
    context.keep_secret(value)
    return {"value": value, "id": url.partition("?")[0], "attributes": {"enabled": True}}


def _ask(context: TaskContext | Prospect) -> vaults.Ask | None:
    """The secret that it reads, unless that is left to the real vault."""
    if not is_azure_kind(options.text(context.properties, "authentication", "type")):
        return None
    ask = vaults.ask_at(options.text(context.properties, "url"))
    return ask if ask and not context.resolver.vaults.is_in_azure(ask) else None


def _body(context: TaskContext) -> Any:
    body = calls.revealed(context, "body")
    attached = {
        key: [_definition(context, kind, name) for name in names]
        for key, kind in _ATTACHED.items()
        if (names := _attached(context.properties, key))
    }
    if not attached:
        return body
    with suppress(ValueError):
        body = documents.parse(body) if isinstance(body, str) else body
    return {**body, **attached} if isinstance(body, dict) else {"body": body, **attached}


def _attached(properties: Json, key: str) -> list[str]:
    references = member(properties, key)
    listed = references if isinstance(references, list) else []
    return [options.text(each, "referenceName") for each in listed]


def _definition(context: TaskContext, kind: str, name: str) -> Json:
    definition = context.run.definition(kind, name)
    if definition is None:
        raise ActivityError(f"There is no {kind} named '{name}'.", "InvalidReference")
    return {"name": definition.name, "properties": mask(definition.properties)}


def _poll_later(response: Response, location: str, polls: int) -> Later:
    target = response.request.to(location)
    seconds = _retry_after(response.headers.get("Retry-After", "").strip())
    if seconds is None:
        seconds = min(1 + polls, 30)
    return Later(
        min(max(seconds, 1), MAX_POLL_SECONDS),
        f"The endpoint answered 202 Accepted. Polling {target.shown_url}",
        {"location": target.url, "polls": polls + 1},
    )


def _retry_after(header: str) -> float | None:
    if header.isdecimal():
        return float(header)
    try:
        return (parsedate_to_datetime(header) - timezone.now()).total_seconds()
    except (TypeError, ValueError):
        return None
