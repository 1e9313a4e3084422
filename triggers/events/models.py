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
    GATHERED = "Gathered"
    SKIPPED = "Skipped"
    LATE = "Late"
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


class Sighting(NamedTuple):
    """What the watcher knew of a change. Times are seconds since 1970."""

    earliest: float  # that it can have happened
    seen: float | None  # last, if the file can be written to in place
    same_etag: bool  # whether a posted event for this change would have the same ETag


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
    sighting = JSONTextField(null=True, editable=False)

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


class Unpaired(models.Model):
    """A change that a trigger has taken from one source, and that the other may yet tell of."""

    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="+")
    key = models.UUIDField(db_index=True)  # see `pairs.py`
    source = models.CharField(max_length=8, choices=Source)
    etag = MessageField(blank=True)  # if the other source would give the same
    received_at = models.DateTimeField(db_index=True)
    trigger_run_id = models.CharField(max_length=32)

    class Meta:
        verbose_name = "unpaired change"

    def __str__(self) -> str:
        return str(self.key)


class Recheck(models.Model):
    """The state of the file that a trigger run fired for, until its pipeline runs have ended."""

    trigger_run_id = models.CharField(max_length=32, unique=True)
    factory = models.ForeignKey(Factory, models.CASCADE, related_name="+")
    account = MessageField()
    file = JSONTextField()  # its path, ETag and URL
    seen_at = models.DateTimeField()
    # Ids of pipeline runs: those that wait for a watcher to look, and those that need no more.
    waiting = JSONTextField(null=True)
    passed = JSONTextField(default=list)

    class Meta:
        indexes = [
            models.Index(fields=["id"], condition=Q(waiting__isnull=False), name="recheck_waiting")
        ]

    def __str__(self) -> str:
        return self.trigger_run_id


class Watch(models.Model):
    """A storage account whose triggers are started, or have been."""

    factory = models.ForeignKey(Factory, models.CASCADE, related_name="watches", db_index=False)
    account = MessageField()
    location = MessageField(blank=True)  # where the snapshot was taken
    mounts = JSONTextField(null=True)  # the mount points that its files lie under
    # Rises whenever its folders change. A watcher that read an earlier one may store nothing.
    revision = models.PositiveBigIntegerField(default=0)

    class Meta:
        verbose_name_plural = "watches"
        constraints = [models.UniqueConstraint(fields=["factory", "account"], name="watch_unique")]

    def __str__(self) -> str:
        return self.account


class WatchedFolder(models.Model):
    """A trigger's part in a watch, from its first start. Paths are case-folded, container first."""

    trigger = models.OneToOneField(Trigger, models.CASCADE, related_name="+")
    watch = models.ForeignKey(Watch, models.CASCADE, related_name="folders")
    path = MessageField(blank=True)
    since = models.DateTimeField()
    # The part of it that has been listed in full since. Elsewhere, a file's time decides.
    listed = models.TextField(null=True)  # noqa: DJ001
    # From a stop until the first full listing after the next start.
    stopped_at = models.DateTimeField(null=True)
    resumed_at = models.DateTimeField(null=True)
    # {path: ETag} of changes from before it was last started, until they are in the log.
    inherited = JSONTextField(default=dict)

    def __str__(self) -> str:
        return self.path

    @property
    def stopped(self) -> bool:
        return self.stopped_at is not None and self.resumed_at is None


class Shard(models.Model):
    """Part of a watch's snapshot. A row for each file would take many times as long to read."""

    watch = models.ForeignKey(Watch, models.CASCADE, related_name="shards", db_index=False)
    number = models.PositiveSmallIntegerField()
    etags = JSONTextField(default=dict)  # by path: see `File.version`

    class Meta:
        constraints = [models.UniqueConstraint(fields=["watch", "number"], name="shard_unique")]

    def __str__(self) -> str:
        return f"{self.watch_id}/{self.number}"
