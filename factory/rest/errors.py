"""Data Factory's error envelope."""

from django.http import JsonResponse

from factory.errors import Refused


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
