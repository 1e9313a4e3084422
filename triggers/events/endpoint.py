"""The address that publishers and Azure Event Grid post events to."""

from typing import Any

from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt

from factory.access import tokens
from factory.access.hosts import origin
from factory.access.roles import NotSignedIn, Role, public
from factory.api.base.errors import MethodNotAllowed, error_response
from factory.definitions.base import Json, member
from factory.definitions.times import iso
from factory.errors import Refused
from factory.models import Factory
from factory.site import outages
from triggers.events import formats, inbox, topics
from triggers.events.definition import LONGEST_TOPIC

KEY = "aeg-sas-key"
VALIDATION = "microsoft.eventgrid.subscriptionvalidationevent"


def address(request: HttpRequest, factory: Factory, topic: str) -> str:
    return origin(request) + reverse("event-topic", args=[factory.name, topic])


@public
@csrf_exempt
def receive(request: HttpRequest, factory: str, topic: str) -> HttpResponse:
    try:
        response = _answer(request, factory, topic)
    except Refused as refusal:
        response = error_response(refusal)
    except OperationalError as error:
        response = error_response(outages.refusal(error, "a post of events"))
    response["Allow"] = "POST, OPTIONS"
    return response


def _answer(request: HttpRequest, factory_name: str, topic: str) -> HttpResponse:
    tokens.authorize(_token(request), Role.PUBLISHER, factory_name)
    factory = Factory.objects.named(factory_name)
    if len(topic) > LONGEST_TOPIC:
        raise Refused(f"A topic's name may have at most {LONGEST_TOPIC} characters.")
    if request.method == "OPTIONS":  # the handshake of CloudEvents
        origin = request.headers.get("WebHook-Request-Origin", "*")
        return HttpResponse(headers={"WebHook-Allowed-Origin": origin, "WebHook-Allowed-Rate": "*"})
    if request.method != "POST":
        raise MethodNotAllowed("Send events with POST.")
    events = _events(request)
    if len(events) == 1 and str(member(events[0], "eventType")).lower() == VALIDATION:
        return JsonResponse({"validationResponse": _validation_code(events[0])})
    stored = inbox.accept(factory, topic, formats.messages_of(events, topic, iso(timezone.now())))
    answer: Json = {"accepted": len(stored)}
    if not topics.triggers_of(factory.pk, topic).exists():
        answer["warning"] = f"No trigger listens to '{topic}'."
    return JsonResponse(answer)


def _token(request: HttpRequest) -> str:
    scheme, _, text = request.headers.get("Authorization", "").partition(" ")
    authorization = text if scheme.lower() in ("bearer", "sharedaccesskey") else ""
    token = request.headers.get(KEY) or request.GET.get(KEY) or authorization
    if not token:
        # Only a token's digest is kept, so a signature made with one cannot be checked.
        signed = " A signature is not accepted." if "aeg-sas-token" in request.headers else ""
        raise NotSignedIn(
            f"Send a token in the header {KEY}.{signed} Make one on the Tokens page, or with "
            "`headrace token NAME --role publisher`."
        )
    return token.strip()


def _events(request: HttpRequest) -> list[Any]:
    body = request.read(formats.MAX_BYTES + 1)
    if "ce-specversion" in request.headers:
        return [formats.from_headers(request.headers, body)]
    return formats.parse(body)


def _validation_code(event: Json) -> str:
    code = member(event, "data", "validationCode")
    if not isinstance(code, str):
        raise Refused("A subscription validation event needs 'data.validationCode'.")
    return code
