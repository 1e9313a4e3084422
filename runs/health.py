"""Whether anything is there to do the work, and how much waits, with the routes that tell."""

from collections.abc import Iterator
from dataclasses import dataclass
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
from factory.access.models import Token
from factory.access.roles import Role, public
from factory.api.base.errors import error_response
from factory.db import identity
from factory.errors import Refused
from factory.site.presence import NO_CLUSTER
from runs.models import ActivityRun, Cluster, ClusterState, Phase

REPORT_EVERY = timedelta(seconds=3)
SILENCE = timedelta(seconds=10)
DRAINED = "Every cluster has been told to drain. Activities wait until one resumes or starts."


def live_clusters() -> QuerySet[Cluster]:
    return Cluster.objects.filter(heartbeat_at__range=(Now() - SILENCE, Now() + SILENCE))


def recent_clusters() -> QuerySet[Cluster]:
    """Also those whose loop may only be frozen, and yet to be replaced. Their workers go on."""
    patience = SILENCE + timedelta(seconds=2 * settings.LEASE_SECONDS)
    return Cluster.objects.filter(heartbeat_at__range=(Now() - patience, Now() + patience))


def state() -> ClusterState | None:
    """That of the live cluster which does the most."""
    states = {cluster.state for cluster in live_clusters()}
    return next((each for each in ClusterState if each in states), None)


def why_idle() -> str:
    """Why no activity would start now, for a command to say. Empty if one would."""
    match state():
        case None:
            return f"{NO_CLUSTER} The work begins once `headrace serve` is."
        case ClusterState.WORKING:
            return ""
    return DRAINED


def queue_depth() -> int:
    """How many activities wait for a worker."""
    return ActivityRun.objects.filter(phase=Phase.READY).count()


def busy_workers() -> int:
    return ActivityRun.objects.filter(phase=Phase.CLAIMED).count()


@public
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        found = state()
        # For `headrace doctor`, which asks whether an address leads to its own database.
        answer = {"database": identity.mark()} if "identify" in request.GET else {}
    except db.Error:
        return JsonResponse({"status": "The database does not answer."}, status=503)
    if found is None:
        return JsonResponse({"status": NO_CLUSTER, **answer}, status=503)
    # A drain is no failure: a probe must not end it, nor a load balancer turn events away.
    return JsonResponse({"status": "ok" if found == ClusterState.WORKING else found, **answer})


@dataclass
class _Metrics:
    token: Token

    def collect(self) -> Iterator[Any]:
        """A series without a factory is the whole server's, which a limited token does not get."""
        for source in settings.METRICS:
            for metric in import_string(source)():
                metric.samples = [
                    each
                    for each in metric.samples
                    if self.token.reaches(each.labels.get("factory"))
                ]
                yield metric


@public
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

    try:
        token = tokens.authorize_role(tokens.bearer(request), Role.VIEWER)
    except Refused as refusal:
        return error_response(refusal)
    return HttpResponse(generate_latest(_Metrics(token)), content_type=CONTENT_TYPE_PLAIN_0_0_4)
