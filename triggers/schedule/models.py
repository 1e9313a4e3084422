from datetime import datetime

from django.db import models
from django.db.models import Q
from django.utils import timezone

from factory.fields import JSONTextField, MessageField
from factory.models import Factory
from runs.models import RunStatus
from triggers.models import Overlap, Trigger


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
    of_missed = models.BooleanField(default=False)  # a person is running missed occurrences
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
    cancelled = models.PositiveBigIntegerField(default=0)
    skipped = models.PositiveBigIntegerField(default=0)  # by `only_missing`: they had succeeded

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
        return self.succeeded + self.skipped

    @property
    def passed(self) -> int:
        """The occurrences that it has finished with, whatever became of them."""
        return self.done + self.failed + self.cancelled

    @property
    def progress(self) -> str:
        others = {"failed": self.failed, "cancelled": self.cancelled, "left out": self.skipped}
        counts = [f"{count:,} {what}" for what, count in others.items() if count]
        return ", ".join([f"{self.done:,} of {self.total:,} done", *counts])

    @property
    def paused(self) -> bool:
        return self.automatic and not self.finished and not self.trigger.started

    @property
    def in_turn(self) -> bool:
        """Whether it keeps to an overlap rule, which only a person can set aside."""
        return self.trigger.overlap != Overlap.ALLOW and (self.automatic or self.concurrency == 1)

    @property
    def catches_up(self) -> bool:
        """Whether, under an overlap rule, its occurrences go before the trigger's later ones."""
        return self.automatic or (self.of_missed and self.concurrency == 1)

    @property
    def at_a_time(self) -> int:
        return 1 if self.in_turn else self.concurrency

    @property
    def free_slots(self) -> int:
        return max(self.at_a_time - len(self.active), 0)

    def count(self, outcome: RunStatus) -> None:
        if outcome == RunStatus.SUCCEEDED:
            self.succeeded += 1
        elif outcome == RunStatus.CANCELLED:
            self.cancelled += 1
        else:
            self.failed += 1

    def finish(self, status: BackfillStatus, now: datetime, reason: str = "") -> None:
        self.status, self.ended_at, self.reason, self.wake_at = status, now, reason, None


class Calendar(models.Model):
    """Working days, which schedules name. Each keeps a copy in its plan."""

    factory = models.ForeignKey(Factory, models.CASCADE, related_name="calendars", db_index=False)
    name = models.CharField(max_length=260)
    key = models.TextField()
    document = JSONTextField()  # its item of headrace.json

    class Meta:
        constraints = [models.UniqueConstraint(fields=["factory", "key"], name="calendar_name")]

    def __str__(self) -> str:
        return self.name
