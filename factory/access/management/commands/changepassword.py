from typing import Any

from django.contrib.auth.management.commands import changepassword
from django.core.management.base import CommandError

from factory.access import users
from factory.access.models import User


class Command(changepassword.Command):
    help = "Set a user's password, which ends their sessions and their sign-in link."

    def add_arguments(self, parser: Any) -> None:
        parser.add_argument("username")
        parser.set_defaults(database="default")

    def handle(self, *args: Any, **options: Any) -> str:
        user = User.objects.filter(username=options["username"]).first()
        if user and (reason := users.why_no_password(user)):
            raise CommandError(reason)
        said = super().handle(*args, **options)
        users.password_changed(User.objects.get(username=options["username"]))
        return str(said)
