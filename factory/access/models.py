from functools import cached_property
from typing import Any, ClassVar

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from factory.access import permissions
from factory.access.roles import Role, has_role, has_role_anywhere, has_role_everywhere
from factory.fields import EncryptedJSONField, JSONTextField, MessageField
from factory.models import Factory

USER_ROLES = [(role.value, role.label) for role in Role if role != Role.PUBLISHER]
# An admin opens ways out of a factory, so nobody is the admin of only one.
FACTORY_ROLES = [(value, label) for value, label in USER_ROLES if value != Role.ADMIN]


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username__iexact=username)

    def create_user(
        self, username: str, email: str = "", password: str | None = None, role: str = Role.VIEWER
    ) -> "User":
        user = self.model(username=username, email=email, role=role)
        user.set_password(password)
        user.save()
        return user

    def create_superuser(
        self, username: str, email: str = "", password: str | None = None
    ) -> "User":
        return self.create_user(username, email, password, Role.ADMIN)


class User(AbstractBaseUser):
    username = models.CharField(
        max_length=150, unique=True, validators=[UnicodeUsernameValidator()]
    )
    email = models.EmailField(blank=True)
    # The general role: it holds wherever no FactoryRole does. Empty means none.
    role = models.CharField(max_length=16, choices=USER_ROLES, default=Role.VIEWER, blank=True)
    is_active = models.BooleanField("active", default=True)
    # The one-time sign-in link, while there is one.
    link_digest = models.CharField(max_length=64, blank=True, editable=False)
    link_expires_at = models.DateTimeField(null=True, editable=False)
    deactivations = models.PositiveIntegerField(default=0, editable=False)

    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = "username"
    REQUIRED_FIELDS = ["email"]

    class Meta:
        constraints = [
            models.UniqueConstraint(
                Lower("username"),
                name="username_unique",
                violation_error_message="There is already a user with this name.",
            )
        ]

    def get_session_auth_hash(self) -> str:
        """A session ends for good when this changes: with the password, and on deactivation."""
        of_password = super().get_session_auth_hash()
        return f"{of_password}.{self.deactivations}" if self.deactivations else of_password

    @cached_property
    def in_factories(self) -> dict[str, str]:
        """The roles in single factories, by name in lower case. Read once for each request."""
        if self.role == Role.ADMIN or not self.pk:
            return {}
        return {each.factory.lower(): each.role for each in self.factory_roles.all()}

    @property
    def is_managed(self) -> bool:
        """Whether the provider of single sign-on decides their access."""
        return hasattr(self, "identity")

    @property
    def may_set_password(self) -> bool:
        return settings.PASSWORDS and not self.is_managed

    @property
    def may_move(self) -> bool:
        return bool(settings.OIDC_ISSUER) and not self.is_managed

    def role_in(self, factory_name: str) -> str:
        return self.in_factories.get(factory_name.lower(), self.role)

    # What the Django admin asks of a user.

    @property
    def is_staff(self) -> bool:
        return has_role_anywhere(self, Role.VIEWER)

    @property
    def is_superuser(self) -> bool:
        return has_role(self, Role.ADMIN)

    def has_perm(self, permission: str, obj: Any = None) -> bool:
        """A permission names no factory. `ReadOnlyAdmin` admits those with a role in only some."""
        withheld = permissions.is_withheld(permission)
        return not withheld and has_role_everywhere(self, permissions.role_for(permission))

    def has_module_perms(self, app: str) -> bool:
        return has_role(self, permissions.role_to_see(app))


class FactoryRole(models.Model):
    """A user's role in one factory, which replaces their general role there."""

    user = models.ForeignKey(User, models.CASCADE, related_name="factory_roles")
    # A name, since the role may come before its factory.
    factory = models.CharField(max_length=63)
    role = models.CharField(max_length=16, choices=FACTORY_ROLES)

    class Meta:
        constraints = [
            models.UniqueConstraint("user", Lower("factory"), name="factory_role_unique"),
            models.CheckConstraint(
                condition=models.Q(role__in=[value for value, _ in FACTORY_ROLES]),
                name="factory_role_known",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.role} in {self.factory}"


class Token(models.Model):
    """An API token. Its text is shown once, and only its digest is kept."""

    name = models.CharField(max_length=100)
    role = models.CharField(max_length=16, choices=Role, default=Role.VIEWER)
    # A name, since a deployment's token may come before its factory. Empty means all.
    factory = models.CharField(max_length=63, blank=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    hint = models.CharField(max_length=8, editable=False)  # its first characters
    created_by = MessageField(editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, editable=False)
    last_used_at = models.DateTimeField(null=True, editable=False)

    def __str__(self) -> str:
        return self.name

    @property
    def is_active(self) -> bool:
        return self.revoked_at is None and not self.expired

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    def reaches(self, factory_name: str | None) -> bool:
        """None stands for the whole server, which a limited token does not reach."""
        return not self.factory or self.factory.lower() == (factory_name or "").lower()

    def role_in(self, factory_name: str) -> str:
        return self.role if self.reaches(factory_name) else ""


class Secret(models.Model):
    """What a Key Vault reference in one factory resolves to."""

    factory = models.ForeignKey(Factory, models.CASCADE, related_name="secrets")
    # A vault's name, or its linked service's. Empty for whichever vault is asked.
    vault = models.CharField(max_length=260, blank=True)
    name = models.CharField(max_length=127)
    value = EncryptedJSONField(editable=False)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [
            models.UniqueConstraint("factory", Lower("vault"), Lower("name"), name="secret_unique")
        ]

    def __str__(self) -> str:
        return f"{self.vault}/{self.name}" if self.vault else self.name


class SecretClaim(models.Model):
    """The vault that took a value first, where only expressions say which vault is asked."""

    factory = models.ForeignKey(Factory, models.CASCADE, related_name="secret_claims")
    source = models.TextField()  # the stored secret or the variable
    service = MessageField(blank=True)
    host = MessageField(blank=True)
    # A digest of the factory's definitions. The claim lapses when they change.
    edition = models.CharField(max_length=64)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["factory", "edition", "source"], name="claim_unique")
        ]

    def __str__(self) -> str:
        return self.source


class AzurePermit(models.Model):
    """What an admin has allowed of Azure's sign-ins. No load, upload or REST call changes it."""

    factory = models.OneToOneField(Factory, models.CASCADE, related_name="azure_permit")
    is_allowed = models.BooleanField(default=False)
    # [resource, host] for each host that gets tokens besides Azure's own.
    hosts = JSONTextField(default=list, editable=False)

    def __str__(self) -> str:
        return "Azure sign-in"

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return [(resource, host) for resource, host in self.hosts]


class AuditEntry(models.Model):
    """Who did what. It holds names, not keys, so that it outlives what it mentions."""

    at = models.DateTimeField(default=timezone.now, db_index=True)
    actor = MessageField()
    action = MessageField()
    target = MessageField()
    factory = MessageField(blank=True)
    detail = MessageField(blank=True)

    class Meta:
        verbose_name_plural = "audit entries"

    def __str__(self) -> str:
        return f"{self.actor} {self.action} {self.target}"
