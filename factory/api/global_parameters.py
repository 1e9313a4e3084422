"""A factory's global parameters, which are one resource, named `default`."""

from django.http import HttpResponse

from factory.access.roles import Role
from factory.api.base.calls import PROVIDER, Call, InvalidContent
from factory.api.base.routes import endpoint
from factory.catalog import factories
from factory.definitions.base import Json, member
from factory.definitions.secrets import mask
from factory.errors import NotFound, Refused
from factory.models import Factory

NAME = "default"


def resource(call: Call, factory: Factory) -> Json:
    return {
        "id": call.id_of(factory, "globalParameters", NAME),
        "name": NAME,
        "type": f"{PROVIDER}/globalParameters",
        "etag": str(factory.etag),
        "properties": mask(factories.declared_globals(factory)),
    }


@endpoint(Role.VIEWER)
def list_all(call: Call) -> Json:
    return {"value": [resource(call, call.factory)] if _exists(call, NAME) else []}


@endpoint(Role.VIEWER)
def get(call: Call, name: str) -> Json:
    if not _exists(call, name):
        raise NotFound(f"The factory has no set of global parameters named '{name}'.")
    return resource(call, call.factory)


@endpoint(Role.EDITOR)
def put(call: Call, name: str) -> Json:
    factory, declared = call.factory, member(call.body, "properties")
    if name.lower() != NAME:
        message = f"A factory has one set of global parameters. Name it '{NAME}', not '{name}'."
        raise Refused(message, code="InvalidResourceName", target=name)
    if not isinstance(declared, dict):
        raise InvalidContent('properties: must be {name: {"type": ..., "value": ...}}')
    factories.set_globals(factory, declared)
    return resource(call, Factory.objects.named(factory.name))


@endpoint(Role.EDITOR)
def delete(call: Call, name: str) -> HttpResponse | None:
    if not _exists(call, name):
        return HttpResponse(status=204)
    factories.set_globals(call.factory, {})
    return None


def _exists(call: Call, name: str) -> bool:
    return bool(factories.declared_globals(call.factory)) and name.lower() == NAME
