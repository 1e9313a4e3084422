"""What the activities that call an HTTP endpoint share."""

from dataclasses import replace
from typing import Any

from factory.connectors import options
from factory.connectors.errors import Unsupported
from factory.connectors.http.authentication import sign_in, unsupported, with_bearer
from factory.connectors.http.client import HttpError, Request, Response, send
from factory.connectors.http.guard import Reach
from factory.connectors.http.pools import Tls
from factory.connectors.http.properties import JSON_TYPE, read_body, read_headers, read_seconds
from factory.connectors.identity import Bearer, clouds, is_azure_kind
from factory.definitions.base import member
from factory.definitions.secrets import telling_values
from factory.definitions.secrets.keys import is_secret, plain
from factory.expressions import to_text
from factory.expressions.foreseeing import is_unknown
from runs.engine.activity_types import MAX_OUTPUT_BYTES, ActivityError, Output
from runs.engine.prospect import Prospect
from runs.engine.task_context import TaskContext
from runs.secrets import scrub

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE")
MAX_TIMEOUT_SECONDS = 600


def web_request(context: TaskContext | Prospect) -> Request:
    """A GET of the activity's `url`, signed in as its `authentication` says."""
    properties = context.properties
    request = Request(
        "GET",
        to_text(revealed(context, "url")),
        Reach.of(sandbox=context.resolver.factory.sandbox),
        timeout=min(read_seconds(properties, "httpRequestTimeout", 60), MAX_TIMEOUT_SECONDS),
        tls=Tls(verify=not options.flag(properties, "disableCertValidation")),
    )
    kind = options.text(properties, "authentication", "type")
    if is_azure_kind(kind):
        bearer = Bearer.of(
            context.resolver,
            f"{kind} authentication",
            kind,
            lambda name: revealed(context, "authentication", name),
            options.text(properties, "authentication", "resource").strip(),
            request.url,
        )
        return with_bearer(request, bearer)
    if kind:
        request.check_sandbox()
        return sign_in(
            request,
            kind,
            lambda name: to_text(revealed(context, "authentication", name)),
            context.resolver,
        )
    return request


def with_message(request: Request, context: TaskContext, method: str, body: Any) -> Request:
    """Add the activity's headers, and the body if the method takes one."""
    has_body = method in ("POST", "PUT", "PATCH") or (method == "DELETE" and body is not None)
    return (
        replace(request, method=method, body=read_body(body) if has_body else None)
        .with_headers(JSON_TYPE if has_body else {})
        .with_headers(read_headers(revealed(context, "headers")))
    )


def revealed(context: TaskContext | Prospect, *keys: str) -> Any:
    value = member(context.properties, *keys)
    return context.resolver.reveal(value) if isinstance(value, dict | list) else value


def call(context: TaskContext, request: Request, error_code: str) -> Response:
    try:
        response = send(request.announce(context.before_effect), limit=MAX_OUTPUT_BYTES)
    except HttpError as error:
        raise ActivityError(error.message, error_code) from None
    # Later activities may need what a server echoes, so it is kept, and masked where shown.
    answer = f"{dict(response.headers)}{response.text}"
    for secret in context.secrets:
        if scrub(answer, [secret]) != answer:
            context.keep_secret(secret)
    # What a sign-in endpoint issues. Deeper down lie rows, whose columns may be named anything.
    issued = {key: each for key, each in response.members.items() if isinstance(each, str)}
    for secret in telling_values({key: issued[key] for key in issued if is_secret(plain(key))}):
        context.keep_secret(secret)
    if request.bearer and clouds.is_vault(request.bearer.resource) and issued.get("value"):
        context.keep_secret(issued["value"])
    if not response.ok:
        raise ActivityError(response.failure, error_code, output=output_of(response))
    return response


def output_of(response: Response) -> Output:
    return {
        **response.members,
        "ADFWebActivityResponseHeaders": dict(response.headers),
        "ADFHttpStatusCodeInResponse": str(response.status),
    }


def check(context: Prospect) -> None:
    with context.resolver.noting():
        kind = options.text(context.properties, "authentication", "type")
        # First, because no address would help.
        if not is_unknown(kind) and (reason := unsupported(kind)):
            raise Unsupported(reason)
        request = web_request(context)
        request.check_sandbox()
        headers = member(context.properties, "headers")
        method = options.text(context.properties, "method").upper()
        named = dict.fromkeys(headers, "") if isinstance(headers, dict) else {}
        replace(request, method=method).with_headers(named).check_bearer()
    check_message(context)


def check_message(context: Prospect) -> None:
    for key in ("headers", "body"):
        revealed(context, key)
