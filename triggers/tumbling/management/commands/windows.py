from dataclasses import replace
from typing import Any

from django.core.management.base import CommandError, CommandParser

from factory.definitions.base import Json
from triggers.models import Trigger
from triggers.tumbling import text, windows
from triggers.tumbling.dependencies import needs
from triggers.tumbling.management.base import Span, WindowsCommand
from triggers.tumbling.models import State
from triggers.tumbling.stored import rule_of

STATES = {state.casefold(): state for state in State if state is not State.NOT_DUE}


class Command(WindowsCommand):
    help = (
        "List a tumbling window trigger's windows: the first of a range, or else the latest. "
        "Times are UTC unless they have an offset."
    )
    needs_range = False

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--status", type=str.casefold, choices=STATES)
        parser.add_argument("--limit", type=int, default=100, help="100 by default")

    def handle_windows(self, trigger: Trigger, span: Span, options: dict[str, Any]) -> None:
        if not 1 <= options["limit"] <= windows.MAX_CELLS:
            raise CommandError(f"--limit must be from 1 to {windows.MAX_CELLS:,}.")
        cells = windows.search(trigger, *span, STATES.get(options["status"]), options["limit"])
        held = needs.of_many(trigger, [c.number for c in cells if c.state is State.BLOCKED])
        cells = [
            replace(cell, reason=needs.held_by(held.get(cell.number, ())) or cell.reason)
            for cell in cells
        ]
        tally = windows.tally(trigger)
        counts = {state: tally[state] for state in STATES.values()}
        if options["json"]:
            listed = [_as_json(cell, held.get(cell.number, [])) for cell in cells]
            self.write_json({"trigger": trigger.name, "counts": counts, "windows": listed})
            return
        summary = ", ".join(f"{n:,} {state.label.lower()}" for state, n in counts.items() if n)
        self.stdout.write(f"{text.sentence(rule_of(trigger))}.")
        self.stdout.write(f"'{trigger}' is {trigger.state.lower()}: {summary or 'none is due'}.")
        self.write_cells(cells)
        if len(cells) == options["limit"]:
            self.stdout.write("There may be more: use --from, --to, --status or --limit.")
        if trigger.error:
            self.stdout.write(trigger.error)


def _as_json(cell: windows.Cell, held: list[needs.Need]) -> Json:
    return cell.as_json() | {"dependencies": [need.as_json() for need in held]}
