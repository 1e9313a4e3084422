from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from factory.access import first_run, links
from factory.access.models import User
from factory.errors import NotFound
from factory.site import command


class Command(command.Command):
    help = "Print a one-time sign-in link, for a user who has no password or forgot it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "username", nargs="?", default=first_run.FIRST_NAME, help="default: %(default)s"
        )

    def handle(self, username: str, **_: Any) -> None:
        first_run.create_admin()
        user = User.objects.filter(username__iexact=username, is_active=True).first()
        if user is None:
            raise NotFound(f"There is no active user named '{username}'.")
        self.stdout.write(settings.PUBLIC_URL + links.issue(user))
