from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from factory.access import first_run, links
from factory.access.models import User
from factory.errors import NotFound, Refused
from factory.site import command
from factory.sso import accounts


class Command(command.Command):
    help = "Print a one-time sign-in link, for a user who has no password or forgot it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "username", nargs="?", help="default: an admin, who is made if no local one is left"
        )
        parser.add_argument(
            "--local", action="store_true", help="first take the user out of single sign-on"
        )

    def handle(self, username: str | None, local: bool, **_: Any) -> None:
        first_run.create_admin()
        user = _named(username) if username else first_run.local_admin()
        if local:
            accounts.release(user)
        elif user.is_managed:
            raise Refused(
                f"{user} uses single sign-on. Leave out the name for an admin's link, or add "
                "--local to make them a local user."
            )
        if not username and user.username != first_run.FIRST_NAME:
            self.stderr.write(f"This link is for {user}.", style_func=str)
        self.stdout.write(settings.PUBLIC_URL + links.issue(user))


def _named(username: str) -> User:
    user = User.objects.filter(username__iexact=username, is_active=True).first()
    if user is None:
        raise NotFound(f"There is no active user named '{username}'.")
    return user
