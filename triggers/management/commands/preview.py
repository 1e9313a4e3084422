from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.utils import timezone

from factory.catalog import environments, sections
from factory.catalog.problems import problems_of
from factory.definitions.base import Json, member
from factory.definitions.siblings import Siblings
from factory.definitions.sources import SETTINGS_FILE, Entry, Source, read_path
from factory.definitions.sources.collector import UNKNOWN_KIND
from factory.definitions.times import iso
from factory.management import arguments
from factory.management.report import plain
from factory.site import command
from triggers import kinds, settings
from triggers.definition import Firing

MAX_COUNT = 100_000


class Command(command.Command):
    help = "List the next firings of each schedule and tumbling window trigger in a file or folder."
    needs_home = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "path", type=Path, help="a definition file, a Git-integration folder or an ARM export"
        )
        parser.add_argument(
            "--after", type=arguments.time, metavar="TIME", help="in place of now; UTC by default"
        )
        parser.add_argument("--count", type=int, default=10, help="how many; 10 by default")
        parser.add_argument("--env", metavar="NAME", help="an environment of headrace.json")
        parser.add_argument("--json", action="store_true", help="print the firings as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        if not 1 <= options["count"] <= MAX_COUNT:
            raise CommandError(f"--count must be 1 to {MAX_COUNT:,}.")
        after: datetime = options["after"] or timezone.now()
        source = read_path(options["path"])
        if options["env"]:
            # As a sandbox, since mocks have no bearing on when a trigger fires.
            source = environments.lay(source, options["env"], sandbox=True)
        entries = [entry for entry in source.entries if _may_be_timed(entry)]
        siblings = Siblings(source.documents)
        sections.add_to(siblings, source.settings)
        if errors := list(_errors(entries, source, siblings)):
            raise CommandError("\n".join(errors))

        previews = {}
        for entry in entries:
            kind, typed = kinds.read(
                entry.document or {}, settings.stated_for(entry.name, siblings)
            )
            firings = kind.upcoming(typed, after, siblings)
            previews[entry.name] = list(islice(firings, options["count"]))
            if not options["json"]:
                self._show(
                    plain(f"{entry.name}: {kind.describe(typed)}"), previews[entry.name], after
                )
        if options["json"]:
            self.write_json({name: list(map(_record, each)) for name, each in previews.items()})
        elif not entries:
            self.stdout.write("There is no schedule or tumbling window trigger.")

    def _show(self, heading: str, firings: list[Firing], after: datetime) -> None:
        self.stdout.write(heading, self.style.MIGRATE_HEADING)
        for firing in firings:
            for why in firing.skipped:
                self.stdout.write(plain(f"  {why}"))
            start, end, line = firing.window_start, firing.window_end, f"  {iso(firing.time)}"
            line += f"  window {iso(start)} to {iso(end)}" if start and end else ""
            self.stdout.write(plain(f"{line}  {firing.why_moved}".rstrip()))
        if not firings:
            self.stdout.write(f"  It does not fire after {iso(after)}.")


def _may_be_timed(entry: Entry) -> bool:
    if entry.document is None:  # Unreadable, so its folder is the only clue.
        return entry.kind in ("trigger", UNKNOWN_KIND)
    type_name = member(entry.document, "properties", "type")
    return entry.kind == "trigger" and (type_name is None or kinds.kind_of(type_name).timed)


def _errors(entries: list[Entry], source: Source, siblings: Siblings) -> Iterator[str]:
    found = list(source.settings_problems)
    for key in ("calendars", "triggers"):
        if (section := member(source.settings, key)) is not None:
            found += sections.sections()[key].check(section, siblings)
    yield from (f"{SETTINGS_FILE}: {problem}" for problem in found if problem.is_error)
    for entry in entries:
        problems = list(entry.problems)
        if entry.document is not None:
            problems += problems_of(entry.kind, entry.name, entry.document, siblings)
        yield from (f"{entry.file}: {problem}" for problem in problems if problem.is_error)


def _record(firing: Firing) -> Json:
    times = {
        "time": firing.time,
        "scheduledTime": firing.scheduled_time,
        "windowStart": firing.window_start,
        "windowEnd": firing.window_end,
    }
    notes = {"moved": firing.why_moved, "skipped": list(firing.skipped)}
    record: Json = {name: iso(time) for name, time in times.items() if time}
    return record | {name: note for name, note in notes.items() if note}
