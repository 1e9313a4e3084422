"""Routes for load balancers and Prometheus."""

from django import db
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from factory.access.roles import public
from runs import health


@public
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        loops = health.live_clusters().count()
    except db.Error:
        return JsonResponse({"status": "The database does not answer."}, status=503)
    if not loops:
        return JsonResponse({"status": "No cluster is running."}, status=503)
    return JsonResponse({"status": "ok"})
