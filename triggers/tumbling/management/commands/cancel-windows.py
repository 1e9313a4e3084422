from typing import Any

from factory.text import counted
from triggers.models import Trigger
from triggers.tumbling import cancel
from triggers.tumbling.management.base import Span, WindowsCommand


class Command(WindowsCommand):
    help = (
        "Cancel windows of a tumbling window trigger that are due, waiting or running. "
        "Times are UTC unless they have an offset."
    )

    def handle_windows(self, trigger: Trigger, span: Span, options: dict[str, Any]) -> None:
        dry_run = options["dry_run"]
        count = (cancel.preview if dry_run else cancel.cancel)(trigger, *span)
        if options["json"]:
            self.write_json({"dryRun": dry_run, "trigger": trigger.name, "count": count})
        else:
            verb = "Would cancel" if dry_run else "Cancelled"
            self.stdout.write(f"{verb} {counted(count, 'window')} of '{trigger}'.")
