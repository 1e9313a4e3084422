"""The web server, alone or as one of the sentinel's processes."""

import gc
import os
import socket
from typing import TYPE_CHECKING

import waitress
from django.conf import settings
from django.core.wsgi import get_wsgi_application

from factory.errors import Refused
from factory.site import presence

if TYPE_CHECKING:
    from runs.cluster.processes import Shared

THREADS = 8


def listen(host: str, port: int) -> socket.socket:
    """Bind now, so that a taken port is reported before anything starts."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        raise Refused(f"Cannot listen on {host} port {port}: {error}") from None
    # Through the environment too, for systems on which workers are not forked.
    settings.HOST = os.environ["HEADRACE_HOST"] = host
    if "HEADRACE_PUBLIC_URL" not in os.environ:
        name = presence.reachable(host)
        address = f"[{name}]" if ":" in name else name
        url = f"http://{address}:{listener.getsockname()[1]}"
        settings.PUBLIC_URL = os.environ["HEADRACE_PUBLIC_URL"] = url
    return listener


def run(listener: socket.socket) -> None:
    gc.set_threshold(10_000)  # a request's objects are freed when it ends, with no need of a search
    waitress.serve(
        get_wsgi_application(),
        sockets=[listener],
        threads=THREADS,
        ident="Headrace",
        asyncore_use_poll=True,
        connection_limit=1000,
        **settings.WAITRESS,
    )


def run_supervised(_: "Shared", listener: socket.socket) -> None:
    run(listener)
