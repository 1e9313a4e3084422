from datetime import datetime

from django.db import transaction

from triggers.models import Trigger
from triggers.sets.models import Member, Set


@transaction.atomic
def prune_members(cutoff: datetime, limit: int) -> int:
    """The sets themselves stay, so that no key fires again."""
    old = Set.objects.filter(waiting=False, touched_at__isnull=False, touched_at__lt=cutoff)
    found = dict(old.values_list("pk", "trigger")[:limit])
    free = Trigger.objects.filter(pk__in=found.values()).select_for_update(skip_locked=True)
    locked = list(free.values_list("pk", flat=True))
    ids = list(old.filter(pk__in=found, trigger__in=locked).values_list("pk", flat=True))
    Member.objects.filter(set__in=ids).delete()
    return Set.objects.filter(pk__in=ids).update(touched_at=None)
