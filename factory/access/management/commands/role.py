from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from factory.access import factory_roles, users
from factory.access.models import USER_ROLES, User
from factory.catalog import factories
from factory.errors import NotFound, Refused
from factory.fields import storable
from factory.site import command

NONE, GENERAL = "none", "general"


class Command(command.Command):
    help = "Show or set a user's roles."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument(
            "role",
            nargs="?",
            choices=[*dict(USER_ROLES), NONE, GENERAL],
            type=str.lower,
            help=f"'{NONE}' takes the general role away, and '{GENERAL}' the role in --factory",
        )
        parser.add_argument("--factory", help="set the role in this factory, not the general one")

    def handle(self, username: str, role: str | None, factory: str | None, **_: Any) -> None:
        with transaction.atomic():
            user = User.objects.filter(username__iexact=storable(username)).first()
            if user is None:
                raise NotFound(f"There is no user named '{username}'.")
            if role:
                users.set_roles(user, *_changed(user, role, factory))
        self.stdout.write(f"General role: {user.role or NONE}")
        for name, held in sorted(factory_roles.stored(user).items()):
            absent = "" if factories.find(name) else " (no such factory now)"
            self.stdout.write(f"In {name}: {held}{absent}")


def _changed(user: User, role: str, factory: str | None) -> tuple[str, dict[str, str]]:
    held = factory_roles.stored(user)
    if factory is None:
        if role == GENERAL:
            raise Refused(f"'{GENERAL}' needs --factory.")
        return "" if role == NONE else role, held
    if role == NONE:
        raise Refused(
            f"The general role holds in every factory. '{GENERAL}' takes away the role in this "
            f"one, and '{NONE}' without --factory takes away the general role."
        )
    others = {name: each for name, each in held.items() if name.lower() != factory.lower()}
    return user.role, others if role == GENERAL else others | {factory: role}
