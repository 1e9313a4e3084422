"""A set and its members change only under their trigger's lock."""

from django.db import models
from django.db.models import Q

from factory.fields import EncryptedJSONField, MessageField
from triggers.models import Trigger


class Set(models.Model):
    """What a trigger has gathered for one key. The row is never pruned, so a key fires once."""

    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="sets", db_index=False)
    digest = models.UUIDField()  # of the key, and its trigger runs' `occurrence`
    key = MessageField(blank=True)  # as it is shown

    # Its latest attempt
    attempt = models.PositiveIntegerField(default=0)
    trigger_run_id = models.CharField(max_length=32)
    waiting = models.BooleanField(default=False)
    deadline = models.DateTimeField(null=True)
    wake_at = models.DateTimeField(null=True)

    touched_at = models.DateTimeField(null=True)  # null once its members are pruned

    class Meta:
        indexes = [
            models.Index(fields=["trigger", "id"], condition=Q(waiting=True), name="set_waiting"),
            models.Index(fields=["wake_at"], condition=Q(wake_at__isnull=False), name="set_wake"),
            models.Index(
                fields=["touched_at"],
                condition=Q(touched_at__isnull=False, waiting=False),
                name="set_prunable",
            ),
        ]
        constraints = [models.UniqueConstraint(fields=["trigger", "digest"], name="set_only_once")]

    def __str__(self) -> str:
        return self.key or self.digest.hex


class Member(models.Model):
    """An event or a pipeline run. Ids rise in the order in which they came."""

    set = models.ForeignKey(Set, models.CASCADE, related_name="members", db_index=False)
    digest = models.UUIDField()  # of the name
    name = MessageField()  # as it is shown
    status = models.CharField(max_length=16, blank=True)  # how a run ended
    came_at = models.DateTimeField()
    size = models.PositiveIntegerField()
    body = EncryptedJSONField(editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["set", "digest"], name="member_only_once")]

    def __str__(self) -> str:
        return self.name
