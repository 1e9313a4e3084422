from contextlib import suppress
from typing import Any

from django.core.management.base import CommandParser

from factory.definitions.base import Json
from factory.definitions.times import iso
from factory.errors import Refused
from factory.text import counted
from triggers.models import Trigger
from triggers.tumbling import reruns
from triggers.tumbling.management.base import Span, WindowsCommand
from triggers.tumbling.stored import rule_of

SHOWN = 24


class Command(WindowsCommand):
    help = (
        "Run finished windows of a tumbling window trigger again. "
        "Times are UTC unless they have an offset."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--failed", action="store_true", help="only those that failed")
        parser.add_argument(
            "--dependants", "--dependents", action="store_true", help="also those that need them"
        )

    def handle_windows(self, trigger: Trigger, span: Span, options: dict[str, Any]) -> None:
        failed, dry_run = options["failed"], options["dry_run"]
        left_out = []
        if not (options["dependants"] or options["json"]):
            with suppress(Refused):  # too many to offer
                left_out = reruns.preview(trigger, *span, failed_only=failed, dependants=True)[1:]
        act = reruns.preview if dry_run else reruns.rerun
        selections = act(trigger, *span, failed_only=failed, dependants=options["dependants"])
        if options["json"]:
            self.write_json({"dryRun": dry_run, "triggers": list(map(_as_json, selections))})
            return
        for selection in selections:
            self.stdout.write(f"{'Would rerun' if dry_run else 'Rerunning'} {_size(selection)}.")
            self.write_cells(selection.cells(SHOWN))
            if len(selection.numbers) > SHOWN:
                self.stdout.write(f"  and {len(selection.numbers) - SHOWN:,} more")
        if left_out:
            self.stdout.write(f"--dependants adds {' and '.join(map(_size, left_out))}.")
        if not dry_run:
            self.mention_cluster()


def _size(selection: reruns.Selection) -> str:
    return f"{counted(len(selection.numbers), 'window')} of '{selection.trigger}'"


def _as_json(selection: reruns.Selection) -> Json:
    bounds = map(rule_of(selection.trigger).series.bounds, selection.numbers)
    listed = [{"windowStart": iso(start), "windowEnd": iso(end)} for start, end in bounds]
    return {"trigger": selection.trigger.name, "windows": listed}
