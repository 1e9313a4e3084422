"""What `headrace doctor` asks about running servers."""

import http.client
import json
import os
from collections.abc import Iterator
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db import connection

from factory.connectors.http.guard import is_loopback
from factory.db import identity
from factory.doctor.findings import Finding, advice, check, failed, ok, unchecked
from factory.text import counted
from runs import health
from runs.cluster import web
from runs.models import ClusterState

ANSWER_SECONDS = 10
SET_IT = (
    "Set HEADRACE_PUBLIC_URL to the address that people use, such as https://headrace.example.com."
)

# A limit of -1 is none.
_CONNECTION_LIMIT = """
    SELECT least(
        current_setting('max_connections')::int
            - current_setting('superuser_reserved_connections')::int,
        (SELECT nullif(rolconnlimit, -1) FROM pg_roles WHERE rolname = session_user),
        (SELECT nullif(datconnlimit, -1) FROM pg_database WHERE datname = current_database())
    )
"""


@check("clusters", needs_tables=True)
def clusters() -> Iterator[Finding]:
    live = list(health.live_clusters().order_by("host", "started_at"))
    if not live:
        yield advice("None is running, so no trigger fires.", "Start `headrace serve`.")
    for cluster in live:
        if cluster.state == ClusterState.WORKING:
            yield ok(f"{cluster} is working, with {counted(cluster.workers, 'worker')}.")
        else:
            yield advice(
                f"{cluster} is {cluster.state}, and takes no activity.",
                f"Restart it, or run `headrace drain --resume --id {cluster.pk}`.",
            )


@check("database", needs_tables=True)
def connections() -> Iterator[Finding]:
    if connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        cursor.execute(_CONNECTION_LIMIT)
        (limit,) = cursor.fetchone()
    sizes = [each.workers for each in health.live_clusters()] or [settings.Q_CLUSTER["workers"]]
    # A worker's lease has a connection too. Each cluster is taken to have a web server.
    most = sum(2 * each + 1 + len(settings.RESERVED_WORKERS) + web.THREADS for each in sizes)
    said = f"It allows {limit:,} connections, and {counted(len(sizes), 'server')} may use {most:,}."
    remedy = "Raise max_connections or the role's or database's limit, or use fewer workers."
    yield ok(said) if most <= limit else failed(said, remedy)


@check("address")
def address() -> Iterator[Finding]:
    url = urlsplit(settings.PUBLIC_URL)
    is_local = is_loopback(url.hostname or "")
    is_listening = not is_loopback(settings.HOST)
    if "HEADRACE_PUBLIC_URL" not in os.environ:
        if is_listening or connection.vendor == "postgresql":
            yield advice("It is unset, so links in alerts and callbacks may not work.", SET_IT)
        else:
            yield ok("It is unset, which suits a server that only this machine uses.")
    elif url.scheme == "http" and not is_local:
        yield advice(
            "It is plain http, so passwords and tokens cross the network unencrypted.",
            "Put a proxy with https in front, and set HEADRACE_PUBLIC_URL to its address.",
        )


@check("address", needs_tables=True)
def destination() -> Iterator[Finding]:
    if "HEADRACE_PUBLIC_URL" not in os.environ:
        return
    url = urlsplit(settings.PUBLIC_URL)
    shown = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
    try:
        status, answer = _ask()
    except (OSError, ValueError, http.client.HTTPException) as error:
        status, answer = None, getattr(error, "strerror", None) or type(error).__name__
    mark = answer.get("database") if isinstance(answer, dict) else None
    if mark == identity.mark():
        yield ok(f"{shown} leads to this Headrace.")
    elif mark:
        yield failed(f"{shown} leads to a Headrace with another database.", SET_IT)
    elif not health.live_clusters().exists():
        yield unchecked(f"{shown} can be tried only while a server is running.")
    elif status is None:
        yield failed(
            f"{shown} cannot be reached from this machine: {answer}.",
            "See to the web server, the proxy, its certificate and DNS, or mend the address.",
        )
    else:
        yield failed(
            f"{shown}/healthz gives {status}, and not as Headrace does.",
            f"Have the proxy pass that path on, with no sign-in of its own. Or: {SET_IT}",
        )


def _ask() -> tuple[int, Any]:
    """No redirect is followed."""
    url = urlsplit(settings.PUBLIC_URL)
    kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
    port = url.port or kind.default_port
    with closing(kind(url.hostname or "", port, timeout=ANSWER_SECONDS)) as server:
        server.request("GET", f"{url.path}/healthz?identify")
        response = server.getresponse()
        body = response.read(4096)
    try:
        return response.status, json.loads(body)
    except ValueError:
        return response.status, None
