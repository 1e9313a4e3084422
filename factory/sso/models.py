from django.db import models

from factory.access.models import User
from factory.fields import EncryptedJSONField


class Identity(models.Model):
    """Who a user is at the provider, which then decides their roles."""

    user = models.OneToOneField(User, models.CASCADE, related_name="identity")
    issuer = models.TextField()
    subject = models.CharField(max_length=255)
    # When the question was asked whose answer gave the user's roles.
    confirmed_at = models.DateTimeField()

    class Meta:
        verbose_name_plural = "identities"
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="identity_unique")
        ]

    def __str__(self) -> str:
        return f"subject {self.subject} of {self.issuer}"


class Grant(models.Model):
    """The provider's word for one browser's session, which ends without it."""

    identity = models.ForeignKey(Identity, models.CASCADE, related_name="grants")
    refresh_token = EncryptedJSONField(null=True, editable=False)
    # What a renewed ID token must repeat of the first one.
    claims = EncryptedJSONField(editable=False)
    confirmed_at = models.DateTimeField()
    # Until then no other request asks the provider: one is doing so, or has just failed to.
    held_until = models.DateTimeField()
    is_renewing = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"session {self.pk}"
