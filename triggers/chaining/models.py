from django.db import models

from factory.fields import JSONTextField, MessageField
from triggers.models import Trigger


class Upstream(models.Model):
    """A pipeline that a trigger waits for, as its definition says."""

    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="upstreams")
    pipeline_key = models.TextField(db_index=True)
    dimension = models.TextField()

    def __str__(self) -> str:
        return self.pipeline_key


class Arrival(models.Model):
    """An upstream run that has ended, until its trigger has taken it."""

    # Unconstrained, as checking the key would lock the trigger after the run.
    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="+", db_constraint=False)
    run_id = models.UUIDField()
    pipeline_name = models.CharField(max_length=260)
    status = models.CharField(max_length=16)
    ended_at = models.DateTimeField()
    dimensions = JSONTextField()  # the one that the trigger went by then
    why_none = MessageField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trigger", "run_id"], name="arrives_once")]

    def __str__(self) -> str:
        return str(self.run_id)
