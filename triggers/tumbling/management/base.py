"""What the commands for windows share."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django.core.management.base import CommandError, CommandParser

from factory.definitions.times import iso, shift
from factory.management import arguments
from factory.models import Factory
from factory.site import command
from runs.health import why_idle
from triggers import lifecycle
from triggers.models import Trigger
from triggers.tumbling.windows import Cell

Span = tuple[datetime | None, datetime | None]


class WindowsCommand(command.Command):
    """Takes a trigger and a range of time."""

    needs_range = True  # so that a slip cannot change every window

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="the trigger's name")
        parser.add_argument("--factory", required=True)
        when: dict[str, Any] = {"type": arguments.time, "metavar": "TIME"}
        parser.add_argument("--from", **when, dest="start", help="the range's start, included")
        parser.add_argument("--to", **when, dest="end", help="the range's end, not included")
        parser.add_argument("--at", **when, help="only the window that holds this time")
        if self.needs_range:
            parser.add_argument("--all", action="store_true", help="no limit in time")
            parser.add_argument("--dry-run", action="store_true", help="change nothing")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        at, span = options["at"], (options["start"], options["end"])
        ways = sum([bool(at), any(span), options.get("all", False)])
        if ways > 1 or (self.needs_range and not ways):
            choices = "--at, or --from and --to" + ", or --all" * self.needs_range
            raise CommandError(f"Choose the windows in one way: {choices}.")
        trigger = lifecycle.find(Factory.objects.named(options["factory"]), options["name"])
        self.handle_windows(trigger, (at, shift(at, timedelta.resolution)) if at else span, options)

    def handle_windows(self, trigger: Trigger, span: Span, options: dict[str, Any]) -> None:
        raise NotImplementedError

    def write_cells(self, cells: Iterable[Cell]) -> None:
        for cell in cells:
            attempt = f"attempt {cell.attempt}" * (cell.attempt > 1)
            notes = filter(None, [attempt, cell.run_id and f"run {cell.run_id}", cell.reason])
            line = f"  {iso(cell.start)} to {iso(cell.end)}  {cell.state.label:<9}  "
            self.stdout.write((line + " ".join(", ".join(map(str, notes)).split())).rstrip())

    def mention_cluster(self) -> None:
        if reason := why_idle():
            self.stdout.write(reason)
