"""AzureFunctionActivity: call an HTTP-triggered function."""

from dataclasses import replace

from factory.connectors import options
from factory.connectors.errors import Unsupported
from factory.connectors.http.authentication import unsupported, with_bearer
from factory.connectors.http.client import Request
from factory.connectors.http.properties import join_url
from factory.connectors.http.services import base_request
from factory.connectors.identity import Bearer, is_azure_kind
from factory.connectors.resolve import LinkedService
from runs.activities.tasks import calls
from runs.engine.activity_types import Output, task
from runs.engine.prospect import Prospect
from runs.engine.task_context import TaskContext

ERROR_CODE = "3608"
TIMEOUT_SECONDS = 230  # after which Azure gives up on any function


def check(context: Prospect) -> None:
    context.resolver.check_named(context.linked_service, _signed_request)
    calls.check_message(context)


def _signed_request(service: LinkedService) -> Request:
    request = base_request(service, "functionAppUrl")
    if service.binding:
        return request
    if reason := unsupported(kind := service.text("authentication")):
        raise Unsupported(f"{reason} Use a function key, a binding or a mock.")
    if is_azure_kind(kind) or service.get("credential"):
        resource = service.text("resourceId")
        request = with_bearer(request, Bearer.of_service(service, resource, request.url))
    key = service.text("functionKey")
    return request.with_headers({"x-functions-key": key}) if key else request


@task("AzureFunctionActivity", check=check, marks_effects=True, billed_as="ExternalActivity")
def azure_function(context: TaskContext) -> Output:
    request = _signed_request(context.resolver.linked_service(context.linked_service))
    app, mark, query = request.url.partition("?")
    name = options.text(context.properties, "functionName").lstrip("/")
    url = join_url(app.rstrip("/").removesuffix("/api"), f"api/{name}")
    if mark:  # a binding carries its key as ?code=
        url += f"{'&' if '?' in url else '?'}{query}"
    method = options.choice(context.properties, "method", among=calls.METHODS)
    request = replace(request, url=url, timeout=TIMEOUT_SECONDS)
    request = calls.with_message(request, context, method, calls.revealed(context, "body"))
    return calls.output_of(calls.call(context, request, ERROR_CODE))
