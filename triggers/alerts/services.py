"""All that touches Apprise. Import it only when it is needed."""

import logging
from typing import Any
from urllib.parse import urlsplit

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType
from apprise.plugins.custom_json import NotifyJSON
from apprise.plugins.email import NotifyEmail
from apprise.plugins.slack import NotifySlack
from apprise.plugins.workflows import NotifyWorkflows

from factory.connectors.errors import ConnectorError
from factory.connectors.http.guard import Reach
from factory.errors import Refused
from runs.secrets import scrub
from triggers.alerts import text
from triggers.alerts.models import Delivery

LABELS = {
    NotifyEmail: "E-mail",
    NotifyWorkflows: "Teams",
    NotifySlack: "Slack",
    NotifyJSON: "Webhook",
}
TIMEOUT_SECONDS = 20
# Apprise cuts a Teams message at 1,000 characters, though Teams takes 28 KB.
TEAMS_CHARACTERS = 20_000

# Apprise's log lines quote addresses. What matters in them goes to the delivery log.
_log = logging.getLogger("apprise")
_log.propagate = False
_log.addHandler(logging.NullHandler())
_log.setLevel(logging.DEBUG)


class Undelivered(Exception):
    """This attempt failed, and a later one may not."""


def read(address: str) -> Any:
    """Apprise's plugin for the address. A refusal never quotes it."""
    asset = AppriseAsset(
        app_id="Headrace",
        app_desc="Headrace",
        app_url="",
        image_url_mask="",
        image_url_logo="",
        allow_templates=False,
    )
    address = address.strip()
    try:
        service: Any = _plugin(address, asset) if address.isprintable() else None
    except ValueError:
        service = None
    if type(service) not in LABELS:
        raise Refused(
            "This is not an address that Headrace can send to. Paste a webhook's URL, also for "
            "Teams or Slack, or write mailtos://user:password@smtp.example.com?to=ops@example.com."
        )
    if isinstance(service, NotifyEmail) and not service.targets:
        raise Refused("The address names no valid recipient. Add one, as in ?to=ops@example.com.")
    if isinstance(service, NotifyWorkflows):
        service.body_maxlen = TEAMS_CHARACTERS
    service.redirects = False  # the guard has seen only the first host
    return service


def label_of(service: Any) -> str:
    return LABELS[type(service)]


def send(delivery: Delivery, address: str, reach: Reach) -> None:
    """Raises Refused if trying again is of no use, and Undelivered if it may be."""
    service = read(address)
    host, port = _endpoint(service)
    try:
        reach.addresses(host, port)
    except ConnectorError as error:
        raise Refused(str(error).partition(" Mock the activity")[0]) from None
    except (OSError, UnicodeError) as error:
        raise Undelivered(f"{host} could not be looked up: {error}") from None
    if isinstance(service, NotifyJSON):
        service.payload_extras["alerts"] = delivery.alerts
    to_teams = isinstance(service, NotifyWorkflows)
    result = Apprise(service).notify(
        text.as_markdown(delivery.body) if to_teams else delivery.body,
        delivery.title,
        _tone(delivery),
        body_format=NotifyFormat.MARKDOWN if to_teams else NotifyFormat.TEXT,
        timeout=TIMEOUT_SECONDS,
        # Only DEBUG says what an SMTP server objects to. For HTTP it would quote the URL.
        log_level=logging.DEBUG if isinstance(service, NotifyEmail) else logging.WARNING,
    )
    with result:
        if not result:
            raise Undelivered(scrub(_cause(result), {service.password or ""}))


def _plugin(address: str, asset: AppriseAsset) -> Any:
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https"):
        return Apprise.instantiate(address, asset)
    chats: list[Any] = [NotifySlack, NotifyWorkflows]
    if any(chat.parse_native_url(address) for chat in chats):
        return Apprise.instantiate(address, asset)
    scheme = parts.scheme.replace("http", "json")
    webhook: Any = Apprise.instantiate(f"{scheme}://{parts.netloc}", asset)
    if webhook:
        # As typed: Apprise would take the query for its own options.
        webhook.fullpath = parts._replace(scheme="", netloc="", fragment="").geturl()
    return webhook


def _endpoint(service: Any) -> tuple[str, int]:
    if isinstance(service, NotifyEmail):
        return service.smtp_host, service.port or 25
    if isinstance(service, NotifySlack):
        parts = urlsplit(service.webhook_url)
        return parts.hostname or "", parts.port or 443
    return service.host, service.port or (443 if service.secure else 80)


def _tone(delivery: Delivery) -> NotifyType:
    if not delivery.alerts:
        return NotifyType.INFO
    recovered = all(alert["state"] == "recovered" for alert in delivery.alerts)
    return NotifyType.SUCCESS if recovered else NotifyType.FAILURE


def _cause(result: Any) -> str:
    said = (
        entry.message
        for entry in result.logs()
        if entry.level != "DEBUG" or entry.message.startswith("Socket Exception")
    )
    return " ".join(dict.fromkeys(said))[:1000] or "It gave no reason."
