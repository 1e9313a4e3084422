"""Data Factory's error envelope."""

from django.http import JsonResponse

from factory.errors import Refused


class MethodNotAllowed(Refused):
    status = 405
    default_code = "MethodNotAllowed"


class InternalError(Refused):
    status = 500
    default_code = "InternalServerError"


class Unavailable(Refused):
    status = 503
    default_code = "ServiceUnavailable"


def error_response(refusal: Refused) -> JsonResponse:
    error = {
        "code": refusal.code,
        "message": refusal.message,
        "target": refusal.target,
        "details": None,
    }
    response = JsonResponse({"error": error}, status=refusal.status)
    if refusal.status == 401:
        response["WWW-Authenticate"] = 'Bearer realm="Headrace"'
    return response
