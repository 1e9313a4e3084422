"""Every route of the site, for tests that must cover them all."""

from collections import namedtuple

from django.urls import URLResolver, get_resolver

from factory.api.base.routes import Resource

Route = namedtuple("Route", "pattern callback")


def every_route(resolver=None, prefix=""):
    """The whole pattern and the view of each route outside the Django admin."""
    for entry in (resolver or get_resolver()).url_patterns:
        pattern = f"{prefix}{entry.pattern}"
        if not isinstance(entry, URLResolver):
            yield Route(pattern, entry.callback)
        elif entry.app_name != "admin":
            yield from every_route(entry, pattern)


def rest_calls(**names):
    """(method, path, endpoint) for all of the REST API, with `names` filled in."""
    names = {"subscription": "s", "group": "g", "factory_name": "shop", **names}
    for route in every_route():
        if isinstance(route.callback, Resource):
            for method, endpoint in route.callback.endpoints.items():
                yield method, "/" + route.callback.template.format(**names), endpoint
