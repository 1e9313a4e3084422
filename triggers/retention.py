from datetime import datetime

from factory.models import Factory
from triggers.models import TriggerRun


def prune_trigger_runs(cutoff: datetime, limit: int) -> int:
    """Cursors, window outcomes and event ids are kept elsewhere, so nothing can fire again."""
    old = TriggerRun.objects.filter(
        factory__in=list(Factory.objects.values_list("pk", flat=True)),
        created_at__lt=cutoff,
        ended_at__lt=cutoff,
    )
    ids = list(old.values_list("pk", flat=True)[:limit])
    if ids:
        TriggerRun.objects.filter(pk__in=ids).only("pk").delete()
    return len(ids)
