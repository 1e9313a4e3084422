"""Conditional requests. The catalog compares If-Match under its lock."""

from django.http import HttpResponse, HttpResponseNotModified, JsonResponse

from factory.api.base.calls import Call
from factory.definitions.base import Json


def if_match(call: Call) -> str | None:
    return call.request.headers.get("If-Match", "").strip() or None


def has_already(call: Call, etag: object) -> bool:
    """Whether If-None-Match names this version. Some clients quote it, and some do not."""
    sent = call.request.headers.get("If-None-Match", "").split(",")
    return any(each.strip().removeprefix("W/").strip('"') in ("*", str(etag)) for each in sent)


def tagged(call: Call, resource: Json, etag: object) -> HttpResponse:
    unchanged = call.request.method in ("GET", "HEAD") and has_already(call, etag)
    response = HttpResponseNotModified() if unchanged else JsonResponse(resource)
    response["ETag"] = f'"{etag}"'
    return response
