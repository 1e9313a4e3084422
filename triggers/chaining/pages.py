from typing import Any

from django.http import HttpRequest

from triggers import kinds
from triggers.chaining.definition import CHAINING
from triggers.models import Trigger
from triggers.sets.pages import SetPages


class ChainingPages(SetPages):
    type = CHAINING
    template = "chaining/trigger.html"

    def section(self, request: HttpRequest, trigger: Trigger) -> dict[str, Any]:
        kind = kinds.kind_of(CHAINING)
        upstreams = [name for _, name in kind.follows(kind.typed(trigger))]
        return super().section(request, trigger) | {"upstreams": upstreams}
