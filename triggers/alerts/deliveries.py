"""Messages on their way: queueing them, and sending each until it has arrived."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from factory.access import audit
from factory.db.bulk import OUTAGES
from factory.errors import Refused
from triggers.alerts import destinations, text
from triggers.alerts.models import Alert, Delivery, DeliveryStatus, Destination, Rule

logger = logging.getLogger("headrace.alerts")

# The pause after each failed attempt. They add up to about six hours.
PAUSES = [timedelta(seconds=s) for s in (10, 30, 60, 300, 900, 1800, 3600, 7200, 7200)]
LEASE = timedelta(minutes=2)

_PENDING = Delivery.objects.filter(due_at__isnull=False)
# A rule's messages arrive in order, so that none of its recoveries overtakes the failure.
_BEHIND = Exists(
    _PENDING.exclude(rule_name="").filter(
        destination=OuterRef("destination"), rule_name=OuterRef("rule_name"), pk__lt=OuterRef("pk")
    )
)


def queue(rule: Rule, factory: str, alerts: Sequence[Alert]) -> None:
    entries = [text.entry_of(alert, factory) for alert in alerts[: text.MOST_LISTED]]
    Delivery.objects.bulk_create(
        Delivery(
            factory_id=rule.factory_id,
            destination_id=pk,
            destination_name=name,
            rule_name=rule.name,
            title=text.title_of(entries, len(alerts)),
            body=text.body_of(entries, len(alerts)),
            alerts=entries,
        )
        for pk, name in rule.destinations.values_list("pk", "name")
    )


@transaction.atomic
def test(destination: Destination) -> Delivery:
    """It goes the way of a real message, but is tried only once."""
    factory = destination.factory
    audit.record("tested", f"alert destination {destination}", factory=factory)
    return factory.deliveries.create(
        destination=destination,
        destination_name=destination.name,
        title=f"[{factory}] Test message",
        body=f"{audit.actor()} is testing the destination '{destination}'. Nothing is wrong.\n"
        + text.alerts_page(factory.name),
    )


@transaction.atomic
def retry(delivery: Delivery) -> None:
    """Try at once a message that has been given up on, or that waits for its next attempt."""
    failing = Delivery.objects.filter(pk=delivery.pk).exclude(error="")
    if not failing.update(status=DeliveryStatus.PENDING, due_at=timezone.now(), error=""):
        raise Refused("This message has been sent, or is being sent.")
    audit.record("retried", f"alert to {delivery.destination_name}", factory=delivery.factory)


def send_next(now: datetime) -> bool:
    """Make one attempt at the message that has been due longest. Returns whether there was one."""
    # The last two matter only after the clock has been set back.
    due = Q(due_at__lte=now) | Q(attempts=0) | Q(due_at__gt=now + max(PAUSES) + LEASE)
    delivery = _PENDING.filter(~_BEHIND, due).order_by("due_at", "pk").first()
    if delivery is None:
        return False
    # The number of the attempt fences it: of several clusters, one claims it.
    unclaimed = _PENDING.filter(pk=delivery.pk, attempts=delivery.attempts)
    delivery.attempts += 1
    if unclaimed.update(attempts=delivery.attempts, due_at=now + LEASE, error=""):
        outcome = _attempt(delivery)
        Delivery.objects.filter(pk=delivery.pk, attempts=delivery.attempts).update(**outcome)
    return True


def _attempt(delivery: Delivery) -> dict[str, object]:
    from triggers.alerts import services  # Apprise is slow to import

    try:
        destination = Destination.objects.filter(pk=delivery.destination_id).first()
        if destination is None:
            raise Refused("The destination has been deleted.")
        services.send(delivery, *destinations.locate(destination))
    except Refused as refusal:
        return _failed(delivery, refusal.message, final=True)
    except services.Undelivered as error:
        return _failed(delivery, str(error))
    except OUTAGES:
        raise
    except Exception as error:
        # Only its type, since its text may quote the address.
        return _failed(delivery, f"Headrace could not send it: {type(error).__name__}.")
    return {"status": DeliveryStatus.SENT, "due_at": None, "sent_at": timezone.now()}


def _failed(delivery: Delivery, error: str, *, final: bool = False) -> dict[str, object]:
    logger.warning("An alert to '%s' was not delivered: %s", delivery.destination_name, error)
    if final or not delivery.rule_name or delivery.attempts > len(PAUSES):
        return {"status": DeliveryStatus.FAILED, "due_at": None, "error": error}
    return {"due_at": timezone.now() + PAUSES[delivery.attempts - 1], "error": error}
