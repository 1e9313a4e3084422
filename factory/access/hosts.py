"""The names that this server answers to."""

from collections.abc import Callable
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponseBase

from factory.api.base.errors import error_response
from factory.errors import Refused

Handler = Callable[[HttpRequest], HttpResponseBase]


def known_hosts_only(get_response: Handler) -> Handler:
    """Check the Host header first, and say what to set when it is refused."""
    # `serve --host` is known only now, after the settings were read.
    own = {settings.HOST, urlsplit(settings.PUBLIC_URL).hostname or settings.HOST}
    settings.ALLOWED_HOSTS = sorted({*settings.ALLOWED_HOSTS, *map(_as_in_header, own)})

    def middleware(request: HttpRequest) -> HttpResponseBase:
        try:
            if request.path != "/healthz":  # probes come by IP address
                request.get_host()
        except DisallowedHost:
            message = (
                f"Headrace does not answer to '{request.headers.get('Host', '')[:300]}'. Set "
                "HEADRACE_PUBLIC_URL to the address that people use, or add the name to "
                "HEADRACE_ALLOWED_HOSTS, and start it again."
            )
            return error_response(Refused(message, code="UnknownHost"))
        return get_response(request)

    return middleware


def origin(request: HttpRequest) -> str:
    """The start of an absolute link for whoever sent this request."""
    # Under https there is a proxy, which may have put our inner address in the Host header.
    if settings.SECURE_SSL_REDIRECT:
        return settings.PUBLIC_URL
    return f"{request.scheme}://{request.get_host()}"


def _as_in_header(host: str) -> str:
    return f"[{host}]" if ":" in host and not host.startswith("[") else host
