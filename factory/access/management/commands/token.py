from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from django.utils import timezone

from factory.access import tokens
from factory.access.roles import Role
from factory.errors import Refused
from factory.site import command


class Command(command.Command):
    help = "Print a new API token. It cannot be shown again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="who or what will use it, as the audit log should say")
        parser.add_argument(
            "--role", choices=Role.values, type=str.lower, default="admin", help="default: admin"
        )
        parser.add_argument("--factory", help="limit it to this factory")
        parser.add_argument("--days", type=int, help="let it expire after this many days")

    def handle(self, name: str, role: str, factory: str | None, days: int | None, **_: Any) -> None:
        if days is not None and not 1 <= days <= tokens.MAX_DAYS:
            raise Refused(f"--days must be from 1 to {tokens.MAX_DAYS}.")
        if factory == "":  # as from an unset variable
            raise Refused(
                "--factory is empty. Leave it out for a token that reaches every factory."
            )
        expires_at = timezone.now() + timedelta(days) if days else None
        self.stdout.write(tokens.issue(name, role, factory=factory or "", expires_at=expires_at))
