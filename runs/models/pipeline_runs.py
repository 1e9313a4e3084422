import uuid
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from factory.db import notify
from factory.definitions.pipelines import Pipeline, ValueType
from factory.definitions.secrets import MASK, mask, secret_values
from factory.definitions.siblings import Siblings
from factory.fields import EncryptedJSONField, JSONTextField, MessageField
from factory.models import Definition, Factory, Version, document_of, key_of
from runs import known_secrets
from runs.models.timed import Timed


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


def _kept_version(**options: Any) -> "models.ForeignKey[Any, Any]":
    # These versions go only with their factory, so nothing looks runs up by them.
    return models.ForeignKey(
        Version, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False, **options
    )


class PipelineRunQuerySet(models.QuerySet["PipelineRun"]):
    def in_family(self, root: uuid.UUID | None) -> "PipelineRunQuerySet":
        """The run `root` and its descendants, or with None every run."""
        return self.filter(Q(run_id=root) | Q(root_id=root)) if root else self

    def usual(self) -> "PipelineRunQuerySet":
        """Without debug runs, for whatever lists, counts or follows a factory's history."""
        return self.filter(is_debug=False)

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
    dimensions = JSONTextField(null=True)  # as text, or null for one that has no value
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
    # A mock stood in for one of its activities, or for one in a child that has ended.
    mocked = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)
    wake_at = models.DateTimeField(null=True)
    # Set on finishing, and cleared once each receiver has the run or is owed it.
    unannounced = models.BooleanField(default=False)
    # Retention has begun to delete its activity runs, so no rerun can rest on it.
    pruning = models.BooleanField(default=False)
    # When the `headrace run` that started it last gave a sign of life, by the database's clock.
    attended_at = models.DateTimeField(null=True)

    invoked_by_type = models.CharField(max_length=40)
    invoked_by_name = models.CharField(max_length=260)
    invoked_by_id = models.CharField(max_length=64)  # a trigger run's id, or an activity run's
    # The same, except that a rerun keeps those of the run that it repeats.
    origin_type = models.CharField(max_length=40)
    origin_name = models.CharField(max_length=260)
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
    rerun_of = models.UUIDField(null=True)
    is_latest = models.BooleanField(default=True)
    # For a partial rerun: see `runs.engine.rerun.recovery`.
    recovery = JSONTextField(null=True)

    # A run of someone's drafts, or a child of one: see `runs.debugging`.
    is_debug = models.BooleanField(default=False)
    debug = JSONTextField(null=True)  # the drafts' versions, and where it stops
    debugged_by = models.BigIntegerField(null=True)  # a user's id. Children have none.

    objects = PipelineRunQuerySet.as_manager()

    class Meta:
        indexes = [
            # History, newest first, by each of its filters
            models.Index(fields=["factory", "created_at"], name="run_by_time"),
            models.Index(fields=["factory", "pipeline_key", "created_at"], name="run_by_pipeline"),
            models.Index(fields=["factory", "status", "created_at"], name="run_by_status"),
            models.Index(fields=["factory", "origin_name", "created_at"], name="run_by_origin"),
            models.Index(fields=["factory", "updated_at", "created_at"], name="run_by_update"),
            models.Index(fields=["factory", "ended_at"], name="run_by_end"),
            models.Index(
                fields=["factory", "ended_at"], condition=Q(status="Failed"), name="run_failures"
            ),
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
            # The list of debug runs, and the editor's output
            models.Index(
                fields=["factory", "created_at"], condition=Q(is_debug=True), name="run_debug"
            ),
            models.Index(
                fields=["factory", "debugged_by", "pipeline_key", "created_at"],
                condition=Q(debugged_by__isnull=False),
                name="run_by_debugger",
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
        found = {*known_secrets.in_version(self.version_id), *(self.other_secrets or ())}
        for name, parameter in self.pipeline.parameters.items():
            value = (self.arguments or {}).get(name)
            if value and parameter.type is ValueType.SECURE_STRING:
                found |= {str(value)} | secret_values({"type": parameter.type, "value": value})
        return found

    @cached_property
    def siblings(self) -> Siblings:
        """For masking what the run gave to other definitions, which may have changed since."""
        siblings = self.factory.siblings(past=True)
        for draft in self.drafts:
            siblings.add(draft.kind, draft.name, draft.document)
        return siblings

    @property
    def drafts(self) -> list[Definition]:
        """What a debug run has in place of published definitions. None of them is saved."""
        return [
            Definition(
                factory=self.factory,
                kind=kind,
                name=name,
                key=key_of(name),
                version_id=uuid.UUID(version),
            )
            for kind, name, version in (self.debug or {}).get("drafts", ())
        ]

    def draft(self, kind: str, name: str) -> Definition | None:
        return next((x for x in self.drafts if (x.kind, x.key) == (kind, key_of(name))), None)

    def definition(self, kind: str, name: str) -> Definition | None:
        """What a name means to this run now."""
        published = self.factory.definitions.filter(kind=kind, key=key_of(name))
        return self.draft(kind, name) or published.first()

    def keep_secrets(self, secrets: set[str]) -> None:
        if not secrets <= self.secrets:
            self.other_secrets = sorted({*(self.other_secrets or ()), *secrets})

    @property
    def shown_dimensions(self) -> dict[str, str]:
        found = {name: text for name, text in (self.dimensions or {}).items() if text}
        shown: dict[str, str] = found and mask(found, known=self.secrets, data=True)
        return shown

    @property
    def shown_return_value(self) -> Any:
        secure = any(
            activity.type_properties.get("setSystemVariable")
            and (activity.policy.secure_input or activity.policy.secure_output)
            for activity in self.pipeline.walk()
        )
        if secure and self.return_value:
            return dict.fromkeys(self.return_value, MASK)
        return mask(self.return_value, known=self.secrets, data=True)

    def finish(self, status: RunStatus, now: datetime, message: str = "") -> None:
        self.status, self.message = status, message
        self.ended_at = self.updated_at = now
        self.wake_at, self.unannounced = None, True
