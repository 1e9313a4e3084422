from datetime import datetime

from factory.models import Factory
from triggers.events.models import Event, Outcome


def prune_events(cutoff: datetime, limit: int) -> int:
    """Receipts stay, so an event that is delivered again is still a repeat."""
    old = Event.objects.filter(
        factory__in=list(Factory.objects.values_list("pk", flat=True)), received_at__lt=cutoff
    ).exclude(outcome=Outcome.PENDING)
    ids = list(old.values_list("pk", flat=True)[:limit])
    if ids:
        Event.objects.filter(pk__in=ids).only("pk").delete()
    return len(ids)
