from django.db import models


class ClusterState(models.TextChoices):
    WORKING = "working"
    DRAINING = "draining"
    DRAINED = "drained"


class Cluster(models.Model):
    """A running cluster, as its loop last reported it."""

    id = models.UUIDField(primary_key=True)
    host = models.CharField(max_length=255)
    pid = models.PositiveIntegerField()
    workers = models.PositiveIntegerField()
    started_at = models.DateTimeField()
    heartbeat_at = models.DateTimeField()  # by the database's clock
    # Anyone may ask for a drain. Only the cluster's own loop says that it is done.
    draining_since = models.DateTimeField(null=True)
    drained_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.host} ({self.pid})"

    @property
    def state(self) -> ClusterState:
        if self.draining_since is None:
            return ClusterState.WORKING
        return ClusterState.DRAINED if self.drained_at else ClusterState.DRAINING
