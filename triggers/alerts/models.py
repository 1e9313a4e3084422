"""Rules, what they have found, and the messages about it. docs/alerts.md tells the whole."""

from datetime import timedelta

from django.db import models
from django.db.models import Q
from django.utils import timezone

from factory.access import variables, vault
from factory.fields import EncryptedJSONField, JSONTextField, MessageField
from factory.models import Factory
from triggers.alerts.tenses import in_the_past

NAME_LENGTH = 100
DEFAULT_REPEAT = timedelta(hours=1)


class Destination(models.Model):
    factory = models.ForeignKey(Factory, models.CASCADE, related_name="alert_destinations")
    name = models.CharField(max_length=NAME_LENGTH)
    key = models.TextField()
    # Null if only headrace.json has named it. The address then comes from `variable`.
    address = EncryptedJSONField(null=True)
    service = models.CharField(max_length=20, blank=True)

    class Meta:
        ordering = ["key"]
        constraints = [models.UniqueConstraint(fields=["factory", "key"], name="destination_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def variable(self) -> str:
        return vault.variable_for(f"alerts {self.name}")

    @property
    def in_environment(self) -> bool:
        return vault.in_environment(self.factory, self.variable)

    @property
    def is_withheld(self) -> bool:
        return self.in_environment and variables.is_withheld(self.factory, self.variable)


class Rule(models.Model):
    """Its row is the lock for its alerts, so that one cluster raises each."""

    factory = models.ForeignKey(Factory, models.CASCADE, related_name="alert_rules")
    name = models.CharField(max_length=NAME_LENGTH)
    key = models.TextField()
    # Names, so that a rule outlasts a definition that is deleted and loaded again.
    pipeline = models.CharField(max_length=260, blank=True)
    trigger = models.CharField(max_length=260, blank=True)

    failed = models.BooleanField(default=False)
    longer_than = models.DurationField(null=True)
    late_by = models.DurationField(null=True)
    no_success_for = models.DurationField(null=True)
    recovery = models.BooleanField(default=True)
    repeat_every = models.DurationField(default=DEFAULT_REPEAT)
    destinations = models.ManyToManyField(Destination, related_name="rules")

    watching_since = models.DateTimeField(default=timezone.now)
    # Trigger runs that failed up to this time have been recorded.
    seen_to = models.DateTimeField(default=timezone.now)
    check_at = models.DateTimeField(default=timezone.now)
    error = MessageField(blank=True)  # why the loop last set it aside

    class Meta:
        ordering = ["key"]
        constraints = [models.UniqueConstraint(fields=["factory", "key"], name="alert_rule_name")]

    def __str__(self) -> str:
        return self.name


class Condition(models.TextChoices):
    FAILED = "failed", "Failed"
    TOO_LONG = "longerThan", "Too long"
    LATE = "lateBy", "Late"
    NO_SUCCESS = "noSuccessFor", "No success"


class About(models.TextChoices):
    PIPELINE = "pipeline"
    TRIGGER = "trigger"


class Finding(models.Model):
    """Something wrong with one pipeline or trigger."""

    about = models.CharField(max_length=8, choices=About)
    subject = models.TextField()  # its key
    reference = models.TextField()  # the run or window concerned
    facts = JSONTextField()
    seen_at = models.DateTimeField()

    class Meta:
        abstract = True


class Failure(Finding):
    """One failure, on its way into an alert. Adding one takes no lock, and none is lost."""

    rule = models.ForeignKey(
        Rule, models.CASCADE, related_name="failures", db_index=False, db_constraint=False
    )
    counted = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["rule", "counted", "id"], name="failure_by_rule")]
        constraints = [models.UniqueConstraint(fields=["rule", "reference"], name="failure_once")]

    def __str__(self) -> str:
        return self.reference


class Alert(Finding):
    """One spell of trouble, however many runs it touches. The finding is its latest."""

    rule = models.ForeignKey(Rule, models.CASCADE, related_name="alerts", db_index=False)
    condition = models.CharField(max_length=16, choices=Condition)
    opened_at = models.DateTimeField()
    count = models.PositiveBigIntegerField(default=0)
    told_at = models.DateTimeField(null=True)
    told_count = models.PositiveBigIntegerField(default=0)
    # It came back soon after it had closed, so it must stay away for longer to close again.
    relapse = models.BooleanField(default=False)
    # When the run or the wait was found to have ended. The alert may stay open for a while.
    over_at = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["rule", "closed_at"], name="alert_by_rule")]
        constraints = [
            models.UniqueConstraint(
                fields=["rule", "condition", "about", "subject"],
                condition=Q(closed_at__isnull=True),
                name="alert_open_once",
            )
        ]

    def __str__(self) -> str:
        summary = str(self.facts["summary"])
        return in_the_past(summary) if self.over_at or self.closed_at else summary

    @property
    def can_be_closed(self) -> bool:
        """One whose cause lasts would open again at once."""
        return self.condition == Condition.FAILED or self.over_at is not None


class DeliveryStatus(models.TextChoices):
    PENDING = "Pending"
    SENT = "Sent"
    FAILED = "Failed"
    UNCONFIRMED = "Unconfirmed"  # it may have arrived, so only a person sends it again


class Delivery(models.Model):
    """One message to one recipient."""

    factory = models.ForeignKey(Factory, models.CASCADE, related_name="deliveries", db_index=False)
    # Unconstrained, so that the log outlives the destination.
    destination = models.ForeignKey(
        Destination, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    destination_name = models.CharField(max_length=NAME_LENGTH)
    # A mailbox or a channel. The sender fills it in, and makes a copy for each of the others.
    recipient = MessageField(blank=True)
    copy_of = models.BigIntegerField(null=True)
    rule_name = models.CharField(max_length=NAME_LENGTH, blank=True)  # none for a test
    title = MessageField()
    body = MessageField()
    alerts = JSONTextField(default=list)  # what a webhook gets besides the text
    alert_ids = JSONTextField(default=list)  # of those, and then of the ones that are not listed

    status = models.CharField(max_length=11, choices=DeliveryStatus, default=DeliveryStatus.PENDING)
    attempts = models.PositiveIntegerField(default=0)
    handed_over = models.BooleanField(default=False)  # the attempt under way has begun to write
    error = MessageField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    # The next attempt. While one is under way, when it counts as lost.
    due_at = models.DateTimeField(null=True, default=timezone.now)
    sent_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(fields=["factory", "created_at"], name="delivery_by_time"),
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="delivery_due"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(status="Pending", due_at__isnull=False)
                | Q(status__in=["Sent", "Failed", "Unconfirmed"], due_at__isnull=True),
                name="delivery_state",
            )
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def to(self) -> str:
        name = self.destination_name
        return f"{name} ({self.recipient})" if self.recipient else name
