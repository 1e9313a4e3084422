"""Triggers and trigger runs. docs/triggers.md draws their states."""

import secrets
import uuid
from datetime import datetime
from typing import Any

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from factory.definitions.base import Json
from factory.definitions.times import iso, parse_time
from factory.errors import NotFound
from factory.fields import EncryptedJSONField, JSONTextField, MessageField, storable
from factory.models import Definition, Factory, Version, key_of

NO_RUN = uuid.UUID(int=0)  # an id that no pipeline run has
MOVED_TO = "MovedTo"  # among the properties of a trigger run that a calendar has moved
SET, DIMENSION = "Set", "Dimension"  # likewise: the key of its set, and that key's name if any


def new_run_id(now: datetime) -> str:
    return f"{int(now.timestamp() * 1000):014}{secrets.token_hex(9).upper()}"


class TriggerState(models.TextChoices):
    STARTED = "Started"
    STOPPED = "Stopped"


class Overlap(models.TextChoices):
    """What a firing does while a run from an earlier one is unfinished."""

    ALLOW = "allow", "Start anyway"
    SKIP = "skip", "Skip the new firing"
    QUEUE = "queue", "Wait for the running one"
    REPLACE = "replace", "Cancel the running one"


class Missed(models.TextChoices):
    """What becomes of occurrences that fell due while no cluster was running."""

    SKIP = "skip", "Record them as missed"
    LATEST = "latest", "Run the latest"
    ALL = "all", "Run them all"


class TriggerQuerySet(models.QuerySet["Trigger"]):
    def named(self, name: str) -> "Trigger":
        trigger = self.filter(key=key_of(storable(name))).first()
        if trigger is None:
            raise NotFound(f"There is no trigger named '{name}'.")
        return trigger

    def of_pipeline(self, name: str) -> "TriggerQuerySet":
        return self.filter(pk__in=Link.objects.filter(pipeline_key=key_of(name)).values("trigger"))


class Trigger(models.Model):
    """The state of a trigger definition, and enough of it to fire without reading the document."""

    definition = models.OneToOneField(Definition, models.CASCADE, related_name="trigger")
    factory = models.ForeignKey(Factory, models.CASCADE, related_name="triggers", db_index=False)
    name = models.CharField(max_length=260)
    key = models.TextField()
    type = models.CharField(max_length=40)
    version = models.ForeignKey(
        Version, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    overlap = models.CharField(max_length=8, choices=Overlap, default=Overlap.ALLOW)
    missed = models.CharField(max_length=8, choices=Missed, default=Missed.SKIP)
    settings = JSONTextField(null=True)  # its kind's own options, as headrace.json states them

    state = models.CharField(max_length=8, choices=TriggerState, default=TriggerState.STOPPED)
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)  # of the latest start
    stopped_at = models.DateTimeField(null=True)
    stopped_by = MessageField(blank=True)
    stop_reason = MessageField(blank=True)
    # What REST's event subscription routes report. Firing does not depend on it.
    subscribed = models.BooleanField(default=False)
    error = MessageField(blank=True)  # why the loop last set it aside

    # These three belong to the trigger's kind.
    plan = JSONTextField(null=True)  # what its kind works from, free of secrets
    cursor = models.DateTimeField(null=True)  # how far it has come
    next_at = models.DateTimeField(null=True)  # when it is next due; null while stopped

    # The pipeline run that its queued firings wait for.
    waits_for = models.UUIDField(null=True)
    # While missed occurrences are being run in turn, the first of them. Later ones go after.
    owed_from = models.DateTimeField(null=True)

    objects = TriggerQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["factory", "key"], name="trigger_by_name"),
            # Each kind's `fire` step, and `release`
            models.Index(
                fields=["type", "next_at"], condition=Q(next_at__isnull=False), name="trigger_due"
            ),
            models.Index(
                fields=["waits_for"], condition=Q(waits_for__isnull=False), name="trigger_queued"
            ),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(state="Started") | Q(state="Stopped", next_at__isnull=True),
                name="trigger_state",
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def started(self) -> bool:
        return self.state == TriggerState.STARTED

    def new_run(self, occurrence: str, now: datetime, **fields: Any) -> "TriggerRun":
        """An unsaved, waiting trigger run."""
        return TriggerRun(
            trigger_run_id=new_run_id(now),
            factory_id=self.factory_id,
            trigger=self,
            trigger_name=self.name,
            trigger_key=self.key,
            trigger_type=self.type,
            occurrence=occurrence,
            created_at=now,
            **fields,
        )


class Link(models.Model):
    """A pipeline that a trigger starts, as its definition says."""

    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="links")
    pipeline_name = models.CharField(max_length=260)
    pipeline_key = models.TextField(db_index=True)
    parameters = EncryptedJSONField(null=True)  # not yet evaluated

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.pipeline_name


class TriggerRunStatus(models.TextChoices):
    WAITING = "Waiting"
    WAITING_ON_DEPENDENCY = "WaitingOnDependency", "Waiting on dependency"
    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    CANCELLED = "Cancelled"
    SKIPPED = "Skipped"
    MISSED = "Missed"


UNFINISHED = TriggerRunStatus.values[:3]


class TriggerRun(models.Model):
    """One attempt at one occurrence, window or event."""

    trigger_run_id = models.CharField(max_length=32)  # sorts by time
    factory = models.ForeignKey(
        Factory, models.CASCADE, related_name="trigger_runs", db_index=False
    )
    # Unconstrained, so that history outlives the trigger. A recreated one has another id.
    trigger = models.ForeignKey(
        Trigger, models.DO_NOTHING, related_name="runs", db_index=False, db_constraint=False
    )
    trigger_name = models.CharField(max_length=260)
    trigger_key = models.TextField()
    trigger_type = models.CharField(max_length=40)
    occurrence = models.TextField()  # `iso(time)`, or an event's key
    attempt = models.PositiveIntegerField(default=1)

    status = models.CharField(
        max_length=20, choices=TriggerRunStatus, default=TriggerRunStatus.WAITING
    )
    reason = MessageField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)
    # [pipeline name, run id] for each run that it started, in order.
    pipeline_runs = JSONTextField(default=list)
    # The pipeline run that it was skipped for, or first waited for.
    blocked_by = models.UUIDField(null=True)

    scheduled_time = models.DateTimeField(null=True)
    window_start = models.DateTimeField(null=True)
    window_end = models.DateTimeField(null=True)
    # A summary of missed occurrences stands for this many, from `scheduled_time` on.
    occurrences = models.PositiveBigIntegerField(default=1)
    last_scheduled_time = models.DateTimeField(null=True)
    plan = JSONTextField(null=True)  # a summary's: the trigger's at the time
    body = EncryptedJSONField(null=True)  # what `triggerBody()` gives
    properties = JSONTextField(null=True)  # more for REST's `properties`, as text

    dependency_status: Json | None = None  # not stored: see `Kind.explain`

    class Meta:
        indexes = [
            # History, newest first, by each of its filters
            models.Index(fields=["factory", "created_at"], name="firing_by_time"),
            models.Index(fields=["factory", "trigger_key", "created_at"], name="firing_by_trigger"),
            models.Index(fields=["factory", "status", "created_at"], name="firing_by_status"),
            models.Index(fields=["factory", "trigger_type", "created_at"], name="firing_by_type"),
            # Alerts
            models.Index(
                fields=["factory", "ended_at"], condition=Q(status="Failed"), name="firing_failed"
            ),
            # Queues, and windows under way
            models.Index(
                fields=["trigger", "status", "id"],
                condition=Q(ended_at__isnull=True),
                name="firing_unfinished",
            ),
        ]
        constraints = [
            models.UniqueConstraint(fields=["trigger_run_id"], name="firing_id"),
            models.UniqueConstraint(
                fields=["trigger", "occurrence", "attempt"], name="firing_only_once"
            ),
            models.CheckConstraint(
                condition=Q(status__in=UNFINISHED, ended_at__isnull=True)
                | Q(status__in=TriggerRunStatus.values[3:], ended_at__isnull=False),
                name="firing_state",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.trigger_name} {self.trigger_run_id}"

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def run_ids(self) -> list[str]:
        return [run_id for _, run_id in self.pipeline_runs]

    @property
    def is_of_set(self) -> bool:
        return SET in (self.properties or ())

    @property
    def due_at(self) -> datetime:
        """From when it counts as late."""
        moved = (self.properties or {}).get(MOVED_TO)
        return parse_time(moved) if moved else self.scheduled_time or self.created_at

    def trigger_values(self, now: datetime) -> Json:
        """What `trigger()` gives when it starts its pipelines at `now`."""
        outputs = {} if self.body is None else {"body": self.body}
        if self.window_start and self.window_end:
            outputs["windowStartTime"] = iso(self.window_start)
            outputs["windowEndTime"] = iso(self.window_end)
        return {
            "name": self.trigger_name,
            "startTime": iso(now),
            "scheduledTime": iso(self.scheduled_time or self.created_at),
            "outputs": outputs,
        }

    def finish(self, status: TriggerRunStatus, now: datetime, reason: str = "") -> None:
        self.status, self.ended_at, self.reason = status, now, reason


def fired_since() -> Exists:
    """For a query of trigger runs: whether the occurrence has a later attempt."""
    same = TriggerRun.objects.filter(trigger=OuterRef("trigger"), occurrence=OuterRef("occurrence"))
    return Exists(same.filter(attempt__gt=OuterRef("attempt")))
