from typing import Any

from django.core.management.base import CommandError, CommandParser

from factory.models import Factory
from factory.site import command
from runs.health import why_idle
from triggers import lifecycle
from triggers.models import Trigger


class Command(command.Command):
    help = "Start or stop a trigger."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["start", "stop"])
        parser.add_argument("name", help="the trigger's name")
        parser.add_argument("--factory", required=True)
        parser.add_argument("--reason", default="", help="with stop: why, for others to see")
        parser.add_argument(
            "--dry-run", action="store_true", help="with start: only say what starting would mean"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        starting = options["action"] == "start"
        if options["reason" if starting else "dry_run"]:
            raise CommandError("--reason goes with stop, and --dry-run with start.")
        trigger = lifecycle.find(Factory.objects.named(options["factory"]), options["name"])
        if trigger.started == starting:
            self.stdout.write(f"'{trigger}' is already {trigger.state.lower()}.")
        elif not starting:
            note = lifecycle.stop(trigger, options["reason"])
            self.stdout.write(f"Stopped '{trigger}'. The runs that it has started carry on.")
            if note:
                self.stdout.write(note)
        elif options["dry_run"]:
            self.stdout.write(f"'{trigger}' stays stopped. {lifecycle.outlook(trigger)}".strip())
        else:
            self._start(trigger)

    def _start(self, trigger: Trigger) -> None:
        note = lifecycle.start(trigger) or ""
        self.stdout.write(f"Started '{trigger}'. {note}".strip())
        if reason := why_idle():
            self.stdout.write(reason)
