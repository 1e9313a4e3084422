"""Triggers: their definitions, starting and stopping, and event subscriptions."""

from django.db.models import QuerySet

from factory.access.roles import Role
from factory.api.base import pagination
from factory.api.base.calls import Call
from factory.api.base.routes import endpoint
from factory.api.definitions import Collection
from factory.db.keyset import Key
from factory.definitions import kinds
from factory.definitions.base import Json, Model, member
from factory.definitions.siblings import Siblings
from factory.models import Definition, key_of
from triggers import lifecycle
from triggers.options import replace_options, stated_options


class Triggers(Collection):
    """`runtimeState` is the server's to say: it is added on reading, and dropped on writing."""

    def rows(self, call: Call) -> QuerySet[Definition]:
        return super().rows(call).select_related("trigger")

    def resource(self, call: Call, definition: Definition, siblings: Siblings) -> Json:
        resource = super().resource(call, definition, siblings)
        resource["properties"]["runtimeState"] = definition.trigger.state
        return resource

    def document(self, call: Call, name: str) -> Json:
        document = super().document(call, name)
        if isinstance(document.get("properties"), dict):
            document["properties"].pop("runtimeState", None)
        return document


collection = Triggers(kinds.TRIGGER, "triggers")


class TriggerFilter(Model):
    continuation_token: str | None = None
    parent_trigger_name: str | None = None


@endpoint(Role.VIEWER)
def query(call: Call) -> Json:
    rows, asked = collection.rows(call), call.body_as(TriggerFilter)
    if asked.parent_trigger_name:
        reruns = rows.filter(trigger__type__iexact="RerunTumblingWindowTrigger")
        parent = key_of(asked.parent_trigger_name)
        rows = rows.filter(pk__in=[row.pk for row in reruns if _parent_key(row) == parent])
    found, token = pagination.page(rows, [Key("key")], asked.continuation_token)
    siblings = call.factory.siblings()
    return pagination.continued([collection.resource(call, row, siblings) for row in found], token)


def _parent_key(rerun: Definition) -> str:
    parent = member(rerun.properties, "typeProperties", "parentTrigger")
    return key_of(str(member(parent, "referenceName") or parent))


@endpoint(Role.OPERATOR)
def start(call: Call, name: str) -> None:
    lifecycle.start(lifecycle.find(call.factory, name))


@endpoint(Role.OPERATOR)
def stop(call: Call, name: str) -> None:
    lifecycle.stop(lifecycle.find(call.factory, name))


@endpoint(Role.VIEWER)
def options(call: Call, name: str) -> Json:
    return stated_options(lifecycle.find(call.factory, name))


@endpoint(Role.EDITOR)
def set_options(call: Call, name: str) -> Json:
    replace_options(lifecycle.find(call.factory, name), call.body)
    return stated_options(lifecycle.find(call.factory, name))


@endpoint(Role.OPERATOR)
def subscribe(call: Call, name: str) -> Json:
    return _subscription(call, name, enabled=True)


@endpoint(Role.OPERATOR)
def unsubscribe(call: Call, name: str) -> Json:
    return _subscription(call, name, enabled=False)


@endpoint(Role.VIEWER)
def subscription_status(call: Call, name: str) -> Json:
    return _subscription(call, name)


def _subscription(call: Call, name: str, *, enabled: bool | None = None) -> Json:
    trigger = lifecycle.find(call.factory, name)
    if enabled is not None:
        lifecycle.set_subscribed(trigger, enabled)
    return {"triggerName": trigger.name, "status": "Enabled" if trigger.subscribed else "Disabled"}
