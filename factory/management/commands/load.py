from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from factory.catalog.load import LoadRefused, load
from factory.definitions.sources import read_path
from factory.management.report import print_report
from factory.models import Factory
from factory.site import command
from factory.text import counted


class Command(command.Command):
    help = "Create or update a factory from its definitions, all or nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "path", type=Path, help="a definition file, a Git-integration folder or an ARM export"
        )
        parser.add_argument("--factory", required=True, help="the factory's name")
        parser.add_argument(
            "--sandbox", action="store_true", help="reach nothing that the definitions name"
        )
        parser.add_argument(
            "--prune", action="store_true", help="delete the definitions that the path lacks"
        )
        parser.add_argument("--json", action="store_true", help="print the report as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        source, name = read_path(options["path"]), options["factory"]
        try:
            report = load(source, name, sandbox=options["sandbox"], prune=options["prune"])
        except LoadRefused as refusal:
            print_report(self, refusal.report, as_json=options["json"])
            errors = counted(len(refusal.report.errors), "error")
            raise CommandError(f"Nothing was loaded, because of {errors}.") from None
        print_report(self, report, as_json=options["json"])
        if not options["json"]:
            factory = Factory.objects.named(name)
            where = f"the {'sandbox' if factory.sandbox else 'factory'} {factory}"
            done = ", ".join(f"{count:,} {what}" for what, count in report.counts.items())
            self.stdout.write(self.style.SUCCESS(f"Loaded into {where}: {done or 'settings'}."))
