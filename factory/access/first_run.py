"""The first administrator, who has no default password."""

from django.contrib.auth.hashers import make_password

from factory.access import links
from factory.access.models import User
from factory.access.roles import Role

FIRST_NAME = "admin"


def create_admin() -> None:
    if not User.objects.exists():
        User.objects.get_or_create(
            username=FIRST_NAME, defaults={"role": Role.ADMIN, "password": make_password(None)}
        )


def sign_in_path() -> str | None:
    """A one-time link for the server to print, until an admin has set a password."""
    create_admin()
    admins = list(User.objects.filter(role=Role.ADMIN, is_active=True).order_by("pk"))
    if not admins or any(admin.has_usable_password() for admin in admins):
        return None
    return links.issue(admins[0])
