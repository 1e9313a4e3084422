"""The first administrator, who has no default password, and is the way back in."""

from itertools import count

from django.conf import settings
from django.contrib.auth.hashers import make_password

from factory.access import links, users
from factory.access.models import User
from factory.access.roles import Role

FIRST_NAME = "admin"


def create_admin() -> None:
    if not User.objects.exists():
        User.objects.get_or_create(
            username=FIRST_NAME, defaults={"role": Role.ADMIN, "password": make_password(None)}
        )


def sign_in_path() -> str | None:
    """A one-time link for the server to print, until an admin has another way in."""
    if not settings.PASSWORDS:
        return None
    create_admin()
    admins = list(User.objects.filter(role=Role.ADMIN, is_active=True).order_by("pk"))
    if not admins or any(admin.has_usable_password() or admin.is_managed for admin in admins):
        return None
    return links.issue(admins[0])


def local_admin() -> User:
    """An admin who needs no provider. It makes a new one rather than undo someone's demotion."""
    create_admin()
    admins = User.objects.filter(role=Role.ADMIN, is_active=True, identity=None).order_by("pk")
    if not (admin := admins.filter(username__iexact=FIRST_NAME).first() or admins.first()):
        users.save(admin := User(username=free_name(FIRST_NAME), role=Role.ADMIN))
    return admin


def free_name(name: str, *, skip: bool = False) -> str:
    """The name, or else the first of name-2, name-3 and so on that nobody has."""
    names = (f"{name}-{number}" if number > 1 else name for number in count(1 + skip))
    return next(each for each in names if not User.objects.filter(username__iexact=each).exists())
