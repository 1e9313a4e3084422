"""Where an event trigger's page says to put files, or to post events."""

from typing import Any

from django.http import HttpRequest

from triggers import kinds
from triggers.events import endpoint
from triggers.events.definition import BLOB_EVENTS, CUSTOM_EVENTS
from triggers.events.models import Watch
from triggers.models import Trigger
from triggers.sets.pages import SetPages


class StoragePages(SetPages):
    type = BLOB_EVENTS
    template = "events/trigger.html"

    def section(self, request: HttpRequest, trigger: Trigger) -> dict[str, Any]:
        watches = Watch.objects.filter(folders__trigger=trigger).exclude(location="")
        return super().section(request, trigger) | {
            "watch": watches.first() if trigger.started else None
        }


class CustomPages(SetPages):
    type = CUSTOM_EVENTS
    template = "events/trigger.html"

    def section(self, request: HttpRequest, trigger: Trigger) -> dict[str, Any]:
        topic = kinds.kind_of(trigger.type).typed(trigger).type_properties.topic
        return super().section(request, trigger) | {
            "endpoint": topic and endpoint.address(request, trigger.factory, topic)
        }
