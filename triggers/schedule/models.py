from datetime import datetime

from django.db import models
from django.db.models import Q
from django.utils import timezone

from factory.fields import JSONTextField, MessageField
from triggers.models import Trigger


class BackfillStatus(models.TextChoices):
    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    CANCELLED = "Cancelled"


class Backfill(models.Model):
    """Fires a range of past occurrences, oldest first and a few at a time."""

    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="backfills")
    plan = JSONTextField()  # the trigger's at the time, so that an edit does not change the range
    start = models.DateTimeField()  # the first occurrence
    end = models.DateTimeField()  # the last
    concurrency = models.PositiveSmallIntegerField(default=1)
    only_missing = models.BooleanField(default=False)
    # A catch-up after downtime, which nobody asked for in person.
    automatic = models.BooleanField(default=False)
    requested_by = MessageField(blank=True)

    status = models.CharField(max_length=16, choices=BackfillStatus, default=BackfillStatus.RUNNING)
    reason = MessageField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)
    wake_at = models.DateTimeField(null=True)
    next_time = models.DateTimeField(null=True)  # the oldest occurrence still to fire
    active = JSONTextField(default=list)  # the run ids of each occurrence under way

    # Counts of occurrences. One has succeeded when all of its pipeline runs have.
    total = models.PositiveBigIntegerField()
    launched = models.PositiveBigIntegerField(default=0)
    succeeded = models.PositiveBigIntegerField(default=0)
    failed = models.PositiveBigIntegerField(default=0)
    skipped = models.PositiveBigIntegerField(default=0)  # by `only_missing`

    class Meta:
        indexes = [
            # The `backfill` step, and waking it when runs finish
            models.Index(
                fields=["wake_at"], condition=Q(wake_at__isnull=False), name="backfill_wake"
            ),
            models.Index(
                fields=["trigger"], condition=Q(ended_at__isnull=True), name="backfill_running"
            ),
        ]

    def __str__(self) -> str:
        return f"Backfill {self.pk}"

    @property
    def finished(self) -> bool:
        return self.ended_at is not None

    @property
    def done(self) -> int:
        return self.succeeded + self.failed + self.skipped

    def finish(self, status: BackfillStatus, now: datetime, reason: str = "") -> None:
        self.status, self.ended_at, self.reason, self.wake_at = status, now, reason, None
