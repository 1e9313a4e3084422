"""Routes for load balancers and Prometheus."""

from django import db
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache

from factory.access import tokens
from factory.access.roles import Role, public
from factory.errors import Refused
from factory.rest.errors import error_response
from runs import health


@public
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        alive = health.live_clusters().exists()
    except db.Error:
        return JsonResponse({"status": "The database does not answer."}, status=503)
    if not alive:
        return JsonResponse({"status": "No cluster is running."}, status=503)
    return JsonResponse({"status": "ok"})


@public
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

    from runs.metrics import Everything

    try:
        tokens.authorize(tokens.bearer(request), Role.VIEWER, None)
    except Refused as refusal:
        return error_response(refusal)
    return HttpResponse(generate_latest(Everything()), content_type=CONTENT_TYPE_PLAIN_0_0_4)
