from datetime import datetime

from factory.models import Factory
from triggers.alerts.models import Alert, Delivery, Rule


def prune_alerts(cutoff: datetime, limit: int) -> int:
    """Open alerts and messages that are still on their way stay."""
    old = (
        Alert.objects.filter(rule__in=Rule.objects.all(), closed_at__lt=cutoff),
        Delivery.objects.filter(
            factory__in=Factory.objects.all(), created_at__lt=cutoff, due_at=None
        ),
    )
    deleted = 0
    for rows in old:
        if ids := list(rows.values_list("pk", flat=True)[:limit]):
            deleted += rows.filter(pk__in=ids).delete()[0]
    return deleted
