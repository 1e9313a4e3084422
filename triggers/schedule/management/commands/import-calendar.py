from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.utils import timezone

from factory.models import Factory
from factory.site import command
from triggers.schedule.calendars import files, store


class Command(command.Command):
    help = "Add the days of an .ics or CSV file to a calendar, or print them for headrace.json."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="an iCalendar file, or a CSV file of dates")
        parser.add_argument("--factory", help="with --calendar: where to add them")
        parser.add_argument("--calendar", metavar="NAME", help="it is made if it does not exist")
        parser.add_argument("--open", action="store_true", help="as open days, and not as closed")

    def handle(self, *, file: Path, **options: Any) -> None:
        if bool(options["factory"]) != bool(options["calendar"]):
            raise CommandError("--factory and --calendar go together.")
        try:
            with file.open("rb") as opened:
                days = files.read(
                    str(file), opened.read(files.MOST_BYTES + 1), timezone.now().date()
                )
        except OSError as error:
            raise CommandError(f"{file} cannot be read: {error.strerror}.") from None
        which = "open" if options["open"] else "closed"
        if not options["factory"]:
            self.write_json({which: list(map(str, days))})
            return
        factory = Factory.objects.named(options["factory"])
        self.stdout.write(
            store.add_days(factory, options["calendar"], days, are_open=options["open"])
        )
