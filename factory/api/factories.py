"""Factories."""

from django.db import transaction
from django.http import HttpResponse

from factory.access.roles import Role, has_role
from factory.api.base import etags, pagination
from factory.api.base.calls import PROVIDER, Call, InvalidContent
from factory.api.base.routes import endpoint
from factory.catalog import changes, factories
from factory.definitions.base import Json, member
from factory.definitions.secrets import mask
from factory.definitions.times import iso
from factory.models import Factory

# What a client sends back after reading a factory, and the server alone decides.
READ_ONLY = {"id", "name", "type", "etag", "systemdata"}
READ_ONLY_PROPERTIES = {"provisioningstate", "createtime", "version"}


def resource(call: Call, factory: Factory) -> Json:
    document = mask(factory.document)
    return (
        {"location": "local", "tags": {}}
        | _without(document, READ_ONLY)
        | {
            "id": call.id_of(factory),
            "name": factory.name,
            "type": PROVIDER,
            "eTag": f'"{factory.etag}"',
            "properties": (document.get("properties") or {})
            | {
                "provisioningState": "Succeeded",
                "createTime": iso(factory.created_at),
                "version": "2018-06-01",
            },
        }
    )


@endpoint(Role.VIEWER)
def list_all(call: Call) -> Json:
    rows = Factory.objects.all()
    if call.token.factory:
        rows = rows.filter(name__iexact=call.token.factory)
    return pagination.listing(call, rows, "name", lambda factory: resource(call, factory))


@endpoint(Role.VIEWER)
def get(call: Call) -> HttpResponse:
    return _reply(call, call.factory)


@endpoint(Role.EDITOR)
def put(call: Call) -> HttpResponse:
    document, etag = _sent(call), etags.if_match(call)
    with transaction.atomic():
        factory = factories.find(call.factory_name)
        if factory is None:
            changes.check_etag(None, etag, f"factory {call.factory_name}")
            sandbox = not has_role(call.token, Role.ADMIN)
            factory = factories.create(call.factory_name, sandbox=sandbox, by_admin=not sandbox)
        factories.update(factory, document, etag=etag)
    return _reply(call, Factory.objects.named(factory.name))


@endpoint(Role.EDITOR)
def patch(call: Call) -> HttpResponse:
    sent, factory = _sent(call), call.factory
    with transaction.atomic():
        changes.lock(factory)
        properties = (factory.document.get("properties") or {}) | sent["properties"]
        document = factory.document | sent | {"properties": properties}
        factories.update(factory, document, etag=etags.if_match(call))
    return _reply(call, Factory.objects.named(factory.name))


@endpoint(Role.EDITOR)
def delete(call: Call) -> HttpResponse | None:
    factory = factories.find(call.factory_name)
    if factory is None:
        return HttpResponse(status=204)
    factories.delete(factory, by=call.token, etag=etags.if_match(call))
    return None


def _reply(call: Call, factory: Factory) -> HttpResponse:
    return etags.tagged(call, resource(call, factory), factory.etag)


def _sent(call: Call) -> Json:
    # Typed clients cannot list factories while one of them has the wrong shape.
    shapes = {"location": str, "tags": dict, "identity": dict, "properties": dict}
    for key, shape in shapes.items():
        if not isinstance(member(call.body, key), shape | None):
            wanted = "text" if shape is str else "an object"
            raise InvalidContent(f"{key}: must be {wanted}", target=key)
    properties = _without(member(call.body, "properties") or {}, READ_ONLY_PROPERTIES)
    return _without(call.body, {*READ_ONLY, "properties"}) | {"properties": properties}


def _without(document: Json, keys: set[str]) -> Json:
    return {key: value for key, value in document.items() if key.lower() not in keys}
