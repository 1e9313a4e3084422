"""The address at which a WebHook activity is called back. Knowing it is the permission."""

from uuid import UUID

from django.conf import settings
from django.core import signing
from django.http import HttpRequest, JsonResponse
from django.urls import path, reverse
from django.views.decorators.csrf import csrf_exempt

from factory.access.roles import public
from factory.definitions import documents
from runs.engine.activity_types import MAX_OUTPUT_BYTES
from runs.engine.perform import deliver


def token_for(activity_run_id: UUID) -> str:
    return _signer().sign(activity_run_id.hex)


def address(token: str) -> str:
    return settings.PUBLIC_URL + reverse("callback", args=[token])


@public
@csrf_exempt
def callback(request: HttpRequest, token: str) -> JsonResponse:
    if request.method != "POST":
        response = _refusal(405, "MethodNotAllowed", "Call back with POST.")
        response["Allow"] = "POST"
        return response
    try:
        activity_run_id = UUID(_signer().unsign(token))
    except signing.BadSignature:
        return _refusal(404, "NotFound", "This is not a callback address.")
    body = request.read(MAX_OUTPUT_BYTES + 1)
    if len(body) > MAX_OUTPUT_BYTES:
        return _refusal(413, "RequestEntityTooLarge", "A callback's body may be at most 4 MB.")
    try:
        payload = documents.parse(body.strip() or b"{}")
    except ValueError as error:
        return _refusal(400, "BadRequest", f"A callback's body must be JSON: {error}")
    if not deliver(
        activity_run_id, payload if isinstance(payload, dict) else {"Response": payload}
    ):
        return _refusal(410, "Gone", "This address has been used, or its activity has ended.")
    return JsonResponse({})


def _signer() -> signing.Signer:
    return signing.Signer(salt="headrace.callback", sep=".")


def _refusal(status: int, code: str, message: str) -> JsonResponse:
    return JsonResponse({"error": {"code": code, "message": message}}, status=status)


urlpatterns = [path("callbacks/<str:token>", callback, name="callback")]
