"""Calendars in REST. These routes are Headrace's own."""

from factory.access.roles import Role
from factory.api.base.calls import Call
from factory.api.base.routes import FACTORY, endpoint, route
from factory.definitions.base import Json, Model
from triggers.schedule.calendars import store
from triggers.schedule.models import Calendar


class Body(Model):
    properties: Json


def _resource(calendar: Calendar) -> Json:
    return {"name": calendar.name, "properties": calendar.document}


@endpoint(Role.VIEWER)
def index(call: Call) -> Json:
    return {"value": list(map(_resource, call.factory.calendars.order_by("key")))}


@endpoint(Role.VIEWER)
def get(call: Call, name: str) -> Json:
    return _resource(store.find(call.factory, name))


@endpoint(Role.EDITOR)
def put(call: Call, name: str) -> Json:
    store.save(call.factory, name, call.body_as(Body).properties)
    return _resource(store.find(call.factory, name))


@endpoint(Role.EDITOR)
def delete(call: Call, name: str) -> None:
    store.delete(call.factory, name)


urlpatterns = [
    route(f"{FACTORY}/calendars", GET=index),
    route(f"{FACTORY}/calendars/{{name}}", GET=get, PUT=put, DELETE=delete),
]
