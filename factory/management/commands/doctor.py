from typing import Any

from django.core.management.base import CommandError, CommandParser

from factory.doctor import report
from factory.doctor.examination import examine
from factory.site import command


class Command(command.Command):
    help = "Check this set-up, and say how to mend it. It changes nothing."
    needs_home = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print the findings as JSON")

    def handle(self, *, json: bool, **_: Any) -> None:
        if complaint := report.show(examine(), self.stdout.write, as_json=json):
            raise CommandError(complaint)
