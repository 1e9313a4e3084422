"""Whether anything is there to do the work, and how much waits, with the routes that tell."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django import db
from django.conf import settings
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.module_loading import import_string
from django.views.decorators.cache import never_cache

from factory.access import tokens
from factory.access.roles import Role, public
from factory.api.base.errors import error_response
from factory.errors import Refused
from runs.models import ActivityRun, Cluster, Phase

REPORT_EVERY = timedelta(seconds=3)
SILENCE = timedelta(seconds=10)


def live_clusters() -> QuerySet[Cluster]:
    return Cluster.objects.filter(heartbeat_at__range=(Now() - SILENCE, Now() + SILENCE))


def queue_depth() -> int:
    """How many activities wait for a worker."""
    return ActivityRun.objects.filter(phase=Phase.READY).count()


def busy_workers() -> int:
    return ActivityRun.objects.filter(phase=Phase.CLAIMED).count()


@public
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        alive = live_clusters().exists()
    except db.Error:
        return JsonResponse({"status": "The database does not answer."}, status=503)
    if not alive:
        return JsonResponse({"status": "No cluster is running."}, status=503)
    return JsonResponse({"status": "ok"})


class _Metrics:
    def collect(self) -> Iterator[Any]:
        for source in settings.METRICS:
            yield from import_string(source)()


@public
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

    try:
        tokens.authorize(tokens.bearer(request), Role.VIEWER, None)
    except Refused as refusal:
        return error_response(refusal)
    return HttpResponse(generate_latest(_Metrics()), content_type=CONTENT_TYPE_PLAIN_0_0_4)
