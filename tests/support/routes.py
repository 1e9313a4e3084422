"""Every route of the site, for tests that must cover them all."""

from django.urls import URLResolver, get_resolver

from factory.rest.routing import Resource


def every_route(resolver=None):
    """Each pattern outside the Django admin."""
    for entry in (resolver or get_resolver()).url_patterns:
        if not isinstance(entry, URLResolver):
            yield entry
        elif entry.app_name != "admin":
            yield from every_route(entry)


def rest_calls(**names):
    """(method, path, endpoint) for all of the REST API, with `names` filled in."""
    names = {"subscription": "s", "group": "g", "factory_name": "shop", **names}
    for route in every_route():
        if isinstance(route.callback, Resource):
            for method, endpoint in route.callback.endpoints.items():
                yield method, "/" + route.callback.template.format(**names), endpoint
