"""Changes to users, for pages and the admin alike."""

from django.db import transaction

from factory.access import audit
from factory.access.models import User
from factory.access.roles import Role
from factory.errors import Refused


@transaction.atomic
def save(user: User) -> None:
    if not (user.is_active and user.role == Role.ADMIN):
        require_another_admin(user)
    action = "changed" if user.pk else "created"
    if not user.pk:
        user.set_unusable_password()
    user.save()
    detail = f"role {user.role}" if user.is_active else "deactivated"
    audit.record(action, f"user {user}", detail=detail)


@transaction.atomic
def delete(user: User) -> None:
    require_another_admin(user)
    audit.record("deleted", f"user {user}")
    user.delete()


def require_another_admin(user: User) -> None:
    # Locked, so that two admins cannot demote each other at once.
    admins = User.objects.filter(role=Role.ADMIN, is_active=True).order_by("pk")
    if [admin.pk for admin in admins.select_for_update()] == [user.pk]:
        raise Refused(f"{user} is the only admin. Make someone else an admin first.")
