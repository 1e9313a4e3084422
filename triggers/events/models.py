"""The event log, what keeps an event from firing twice, and what watchers know of stores."""

from typing import NamedTuple

from django.db import models
from django.db.models import Q
from django.utils import timezone

from factory.fields import EncryptedJSONField, JSONTextField, MessageField
from factory.models import Factory
from triggers.models import Trigger


class Source(models.TextChoices):
    POSTED = "posted"
    WATCHED = "watched"
    TEST = "test"
    REPLAY = "replay"


class Outcome(models.TextChoices):
    """An event's outcome is the first of these that any of its triggers gave."""

    PENDING = "Pending"
    FAILED = "Failed"
    FIRED = "Fired"
    SKIPPED = "Skipped"
    REPEAT = "Repeat"
    STOPPED = "Stopped", "Trigger stopped"
    FILTERED = "Filtered", "Filtered out"
    IGNORED = "Ignored", "No trigger"


class Verdict(NamedTuple):
    """What one trigger made of an event."""

    trigger: str
    outcome: str
    reason: str = ""
    trigger_run_id: str = ""  # for a repeat, of the first delivery


class Event(models.Model):
    factory = models.ForeignKey(Factory, models.CASCADE, related_name="events", db_index=False)
    topic = MessageField()  # or storage account, as `key_of` gives it
    source = models.CharField(max_length=8, choices=Source)
    event_id = MessageField("ID")
    type = MessageField()
    subject = MessageField(blank=True)
    payload = EncryptedJSONField(editable=False)
    received_at = models.DateTimeField(default=timezone.now)

    # Ids of triggers: the one that a replay is meant for, and those that started after a file came.
    only_for = models.BigIntegerField(null=True)
    not_for = JSONTextField(null=True)

    outcome = models.CharField(max_length=8, choices=Outcome, default=Outcome.PENDING)
    # Of each trigger whose filter it passed, then of the few that it missed most narrowly.
    verdicts = JSONTextField(default=list)

    class Meta:
        indexes = [
            # The log, and pruning
            models.Index(fields=["factory", "received_at"], name="event_by_time"),
            # The `fire` step
            models.Index(fields=["id"], condition=Q(outcome="Pending"), name="event_pending"),
        ]

    def __str__(self) -> str:
        return self.event_id

    def decide(self, verdicts: list[Verdict]) -> None:
        self.verdicts = sorted(verdicts, key=lambda each: _PRECEDENCE[each.outcome])
        self.outcome = self.verdicts[0].outcome


_PRECEDENCE = {outcome: place for place, outcome in enumerate(Outcome.values)}


class Subscription(models.Model):
    """Where in the log a trigger was last started. Unlike a time, an id never goes back."""

    trigger = models.OneToOneField(Trigger, models.CASCADE, primary_key=True, related_name="+")
    after_event = models.BigIntegerField()

    def __str__(self) -> str:
        return f"{self.trigger_id} after {self.after_event}"


class Receipt(models.Model):
    """A trigger has taken an event id, or a change to a file. Never pruned."""

    key = models.UUIDField(primary_key=True)  # see `receipts.py`
    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="+")
    trigger_run_id = models.CharField(max_length=32)

    def __str__(self) -> str:
        return str(self.key)


class Watch(models.Model):
    """A storage account that has started triggers."""

    factory = models.ForeignKey(Factory, models.CASCADE, related_name="watches", db_index=False)
    account = MessageField()
    location = MessageField(blank=True)  # where the snapshot was taken
    # Rises whenever its folders change. A watcher that read an earlier one may store nothing.
    revision = models.PositiveBigIntegerField(default=0)

    class Meta:
        verbose_name_plural = "watches"
        constraints = [models.UniqueConstraint(fields=["factory", "account"], name="watch_unique")]

    def __str__(self) -> str:
        return self.account


class WatchedFolder(models.Model):
    """A started storage trigger's part in a watch. Folders are case-folded, container first."""

    trigger = models.OneToOneField(Trigger, models.CASCADE, related_name="+")
    watch = models.ForeignKey(Watch, models.CASCADE, related_name="folders")
    path = MessageField(blank=True)
    since = models.DateTimeField()
    # The part of it that has been listed in full since. Elsewhere, a file's time decides.
    listed = models.TextField(null=True)  # noqa: DJ001
    # {path: ETag} of what that listing found and the snapshot lacked, being due to other triggers.
    inherited = JSONTextField(default=dict)

    def __str__(self) -> str:
        return self.path


class Shard(models.Model):
    """Part of a watch's snapshot. A row for each file would take many times as long to read."""

    watch = models.ForeignKey(Watch, models.CASCADE, related_name="shards", db_index=False)
    number = models.PositiveSmallIntegerField()
    etags = JSONTextField(default=dict)  # by path

    class Meta:
        constraints = [models.UniqueConstraint(fields=["watch", "number"], name="shard_unique")]

    def __str__(self) -> str:
        return f"{self.watch_id}/{self.number}"
