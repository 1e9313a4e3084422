"""Pipeline runs and activity runs. docs/architecture.md draws their states."""

import uuid
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from factory.db import notify
from factory.definitions.pipelines import Pipeline, ValueType
from factory.definitions.secrets import MASK, mask
from factory.fields import EncryptedJSONField, JSONTextField, MessageField
from factory.models import Factory, Version, document_of
from runs.secrets import scrub


@lru_cache(maxsize=1024)
def pipeline_of(version_id: uuid.UUID) -> Pipeline:
    return Pipeline.model_validate(document_of(version_id)["properties"])


class RunStatus(models.TextChoices):
    QUEUED = "Queued"
    IN_PROGRESS = "InProgress"
    CANCELING = "Canceling"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    CANCELLED = "Cancelled"


RUNNING = [RunStatus.IN_PROGRESS, RunStatus.CANCELING]
UNFINISHED = [RunStatus.QUEUED, *RUNNING]


class Timed(models.Model):
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @property
    def duration(self) -> timedelta | None:
        if self.started_at and self.ended_at:
            return max(self.ended_at - self.started_at, timedelta(0))  # clocks can be set back
        return None


def _kept_version(**options: Any) -> "models.ForeignKey[Any, Any]":
    # These versions go only with their factory, so nothing looks runs up by them.
    return models.ForeignKey(
        Version, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False, **options
    )


class PipelineRunQuerySet(models.QuerySet["PipelineRun"]):
    def in_family(self, root: uuid.UUID | None) -> "PipelineRunQuerySet":
        """The run `root` and its descendants, or with None every run."""
        return self.filter(Q(run_id=root) | Q(root_id=root)) if root else self

    def wake(self) -> None:
        """Have the loop advance these runs. Until the transaction ends, they are locked."""
        now = timezone.now()
        self.filter(ended_at=None).update(wake_at=now, updated_at=now)
        notify.send()


class PipelineRun(Timed):
    run_id = models.UUIDField(default=uuid.uuid4, unique=True)
    factory = models.ForeignKey(Factory, models.CASCADE, related_name="runs", db_index=False)
    # Names, not a reference, so that history outlives the definition.
    pipeline_name = models.CharField(max_length=260)
    pipeline_key = models.TextField()
    version = _kept_version()
    global_values = _kept_version(null=True)
    # Each argument as text, as ADF shows it, with SecureStrings masked.
    parameters = JSONTextField(default=dict)
    arguments = EncryptedJSONField(null=True)
    variables = EncryptedJSONField(null=True)  # only those that have been set
    return_value = EncryptedJSONField(null=True)
    # Secrets that reached the run as ordinary text: from its parent, or from a vault.
    other_secrets = EncryptedJSONField(null=True)

    status = models.CharField(max_length=16, choices=RunStatus)
    message = MessageField(blank=True)
    error_code = MessageField(blank=True)
    failed_activity = models.CharField(max_length=260, blank=True)
    handled_failures = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)
    wake_at = models.DateTimeField(null=True)
    # Set on finishing, and cleared once `runs_finished` has been sent.
    unannounced = models.BooleanField(default=False)

    invoked_by_type = models.CharField(max_length=40)
    invoked_by_name = models.CharField(max_length=260)
    invoked_by_id = models.CharField(max_length=64)  # a trigger run's id, or an activity run's
    request_id = models.CharField(max_length=128, blank=True)
    scheduled_time = models.DateTimeField(null=True)
    window_start = models.DateTimeField(null=True)
    window_end = models.DateTimeField(null=True)
    # Links between runs are unconstrained, since either end may be pruned first.
    parent = models.ForeignKey(
        "self",
        models.DO_NOTHING,
        to_field="run_id",
        null=True,
        related_name="children",
        db_index=False,
        db_constraint=False,
    )
    root_id = models.UUIDField(null=True)  # the run at the top of a child's chain of parents
    depth = models.PositiveSmallIntegerField(default=0)

    group_id = models.UUIDField(null=True)  # the first run, for its reruns
    is_latest = models.BooleanField(default=True)
    # For a partial rerun: see `runs.engine.rerun.recover`.
    recovery = JSONTextField(null=True)

    objects = PipelineRunQuerySet.as_manager()

    class Meta:
        indexes = [
            # History, newest first, by each of its filters
            models.Index(fields=["factory", "created_at"], name="run_by_time"),
            models.Index(fields=["factory", "pipeline_key", "created_at"], name="run_by_pipeline"),
            models.Index(fields=["factory", "status", "created_at"], name="run_by_status"),
            models.Index(
                fields=["factory", "invoked_by_name", "created_at"], name="run_by_invoker"
            ),
            models.Index(fields=["factory", "updated_at", "created_at"], name="run_by_update"),
            models.Index(fields=["factory", "ended_at"], name="run_by_end"),
            models.Index(
                fields=["parent", "factory", "created_at"],
                condition=Q(parent__isnull=False),
                name="run_children",
            ),
            models.Index(
                fields=["group_id"], condition=Q(group_id__isnull=False), name="run_reruns"
            ),
            models.Index(
                fields=["factory", "pipeline_key", "window_start"],
                condition=Q(window_start__isnull=False),
                name="run_by_window",
            ),
            # Overlap rules
            models.Index(
                fields=["factory", "invoked_by_name"],
                condition=Q(ended_at__isnull=True),
                name="run_unfinished_by_invoker",
            ),
            # The loop's steps: admit, advance and announce
            models.Index(
                fields=["status", "factory", "pipeline_key", "id"],
                condition=Q(ended_at__isnull=True),
                name="run_unfinished",
            ),
            models.Index(fields=["wake_at"], condition=Q(wake_at__isnull=False), name="run_wake"),
            models.Index(fields=["id"], condition=Q(unannounced=True), name="run_unannounced"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["factory", "request_id"], condition=~Q(request_id=""), name="run_request"
            ),
            models.CheckConstraint(condition=Q(status__in=RunStatus.values), name="run_status"),
            models.CheckConstraint(
                condition=Q(status__in=UNFINISHED, ended_at__isnull=True)
                | (~Q(status__in=UNFINISHED) & Q(ended_at__isnull=False)),
                name="run_ends_when_finished",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.pipeline_name} {self.run_id}"

    @property
    def pipeline(self) -> Pipeline:
        """The definition that the run started with."""
        return pipeline_of(self.version_id)

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def run_group_id(self) -> uuid.UUID:
        return self.group_id or self.run_id

    @property
    def secrets(self) -> set[str]:
        """The values that must not be shown, wherever in the run they turn up."""
        return {
            str(value)
            for name, parameter in self.pipeline.parameters.items()
            if parameter.type is ValueType.SECURE_STRING
            and (value := (self.arguments or {}).get(name))
        } | set(self.other_secrets or ())

    def keep_secrets(self, secrets: set[str]) -> None:
        if not secrets <= self.secrets:
            self.other_secrets = sorted({*(self.other_secrets or ()), *secrets})

    @property
    def shown_return_value(self) -> Any:
        secure = any(
            activity.type_properties.get("setSystemVariable")
            and (activity.policy.secure_input or activity.policy.secure_output)
            for activity in self.pipeline.walk()
        )
        if secure and self.return_value:
            return dict.fromkeys(self.return_value, MASK)
        return scrub(self.return_value, self.secrets)

    def finish(self, status: RunStatus, now: datetime, message: str = "") -> None:
        self.status, self.message = status, message
        self.ended_at = self.updated_at = now
        self.wake_at, self.unannounced = None, True


class ActivityStatus(models.TextChoices):
    QUEUED = "Queued"
    IN_PROGRESS = "InProgress"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    TIMED_OUT = "TimedOut"
    CANCELLED = "Cancelled"
    SKIPPED = "Skipped"
    INACTIVE = "Inactive"
    INTERRUPTED = "Interrupted"


class Phase(models.TextChoices):
    """Whose turn it is."""

    LOOP = "loop"
    READY = "ready"  # for any worker
    CLAIMED = "claimed"
    DONE = "done"


class ActivityRun(Timed):
    """One attempt at one activity, in one iteration of its container."""

    activity_run_id = models.UUIDField(default=uuid.uuid4, unique=True)
    run = models.ForeignKey(
        PipelineRun, models.CASCADE, to_field="run_id", related_name="activities", db_index=False
    )
    container_id = models.UUIDField(null=True)  # the `activity_run_id` of a ForEach, If and so on
    iteration = models.PositiveIntegerField(default=0)
    name = models.CharField(max_length=260)
    type = models.CharField(max_length=260)
    linked_service_name = MessageField(blank=True)
    retry_attempt = models.PositiveIntegerField(default=0)
    interruptions = models.PositiveSmallIntegerField(default=0)

    status = models.CharField(max_length=16, choices=ActivityStatus)
    reason = MessageField(blank=True)  # why it waits, or was skipped
    input = EncryptedJSONField(null=True)
    output = EncryptedJSONField(null=True)
    error = JSONTextField(null=True)  # {"errorCode", "message", "failureType"}
    warnings = JSONTextField(null=True)
    progress = JSONTextField(null=True)
    user_properties = JSONTextField(null=True)
    secure_input = models.BooleanField(default=False)
    secure_output = models.BooleanField(default=False)
    mocked = models.BooleanField(default=False)
    reused = models.BooleanField(default=False)

    phase = models.CharField(max_length=8, choices=Phase, default=Phase.LOOP)
    # Left out when the run is advanced: a superseded attempt, or part of a finished iteration.
    retired = models.BooleanField(default=False)
    retryable = models.BooleanField(default=False)
    state = EncryptedJSONField(null=True)  # what the activity remembers between calls
    callback = EncryptedJSONField(null=True)
    wake_at = models.DateTimeField(null=True)
    deadline = models.DateTimeField(null=True)
    owner = models.CharField(max_length=128, blank=True)
    heartbeat_at = models.DateTimeField(null=True)  # by the database's clock

    class Meta:
        indexes = [
            models.Index(fields=["run", "retired"], name="activity_by_run"),
            models.Index(
                fields=["container_id", "iteration"],
                condition=Q(container_id__isnull=False),
                name="activity_by_iteration",
            ),
            models.Index(
                fields=["run"], condition=Q(container_id__isnull=True), name="activity_top_level"
            ),
            # Workers' claims, and the search for lost attempts
            models.Index(fields=["id"], condition=Q(phase="ready"), name="activity_ready"),
            models.Index(fields=["owner"], condition=Q(phase="claimed"), name="activity_claimed"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(phase="done", status__in=ActivityStatus.values[2:])
                | Q(phase__in=["loop", "ready", "claimed"], status__in=ActivityStatus.values[:2]),
                name="activity_state",
            )
        ]

    def __str__(self) -> str:
        return f"{self.name} {self.activity_run_id}"

    @property
    def finished(self) -> bool:
        return self.phase == Phase.DONE

    @property
    def shown_input(self) -> Any:
        return MASK if self.secure_input else scrub(mask(self.input), self.run.secrets)

    @property
    def shown_output(self) -> Any:
        if self.secure_output and self.output is not None:
            return MASK
        return scrub(self.output, self.run.secrets)

    def finish(self, status: ActivityStatus, now: datetime) -> None:
        self.status, self.phase, self.ended_at = status, Phase.DONE, now
        self.started_at = self.started_at or now
        self.wake_at = self.deadline = None


class Cluster(models.Model):
    """A running cluster, as its loop last reported it."""

    id = models.UUIDField(primary_key=True)
    host = models.CharField(max_length=255)
    pid = models.PositiveIntegerField()
    workers = models.PositiveIntegerField()
    started_at = models.DateTimeField()
    heartbeat_at = models.DateTimeField()  # by the database's clock

    def __str__(self) -> str:
        return f"{self.host} ({self.pid})"
