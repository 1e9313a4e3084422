import shutil
import time
from datetime import datetime
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.utils import timezone

from factory.definitions.times import iso
from factory.errors import Refused
from factory.management import arguments
from factory.management.report import plain
from factory.site import command
from runs import records as run_records
from runs.simulation import throwaway
from triggers import kinds, records
from triggers.simulation import happenings, summary
from triggers.simulation.world import World, load_sandbox

REPORT_SECONDS = 5


class Command(command.Command):
    help = (
        "Start a factory's triggers in a throwaway sandbox, on a clock that jumps over idle time."
    )
    needs_home = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, help="what `load` takes")
        parser.add_argument(
            "--from", dest="start", metavar="TIME", type=arguments.time, required=True
        )
        parser.add_argument("--to", dest="end", metavar="TIME", type=arguments.time, required=True)
        parser.add_argument(
            "--events",
            type=Path,
            metavar="FILE",
            help="events and files that come, with their times",
        )
        parser.add_argument(
            "--files", type=Path, metavar="FOLDER", help="the sandbox's storage at the start"
        )
        parser.add_argument(
            "--skip-past", action="store_true", help="leave out the windows that end before --from"
        )
        parser.add_argument("--env", metavar="NAME", help="an environment of headrace.json")
        parser.add_argument(
            "--factory", default="", help="its name, as pipeline().DataFactory gives it"
        )
        parser.add_argument("--json", action="store_true", help="print all runs as JSON")

    def handle(self, *, start: datetime, end: datetime, **options: Any) -> None:
        if end <= start:
            raise CommandError("--to must be later than --from.")
        with throwaway.home():
            factory, warnings = load_sandbox(options["path"], options["factory"], options["env"])
            self._note(*(f"warning: {each}" for each in warnings))
            with World(factory, start) as world:
                self._simulate(world, end, options)
            fired, runs = (
                list(factory.trigger_runs.order_by("id")),
                list(factory.runs.order_by("id")),
            )
            if options["json"]:
                pipeline_runs = list(map(run_records.pipeline_run, runs))
                self.write_json(
                    {"triggerRuns": records.trigger_runs(fired), "pipelineRuns": pipeline_runs}
                )
                return
            self.stdout.write(f"From {iso(start)} to {iso(end)}")
            for line in summary.lines(factory, kinds.explain(fired), runs, end):
                self.stdout.write(plain(line))

    def _note(self, *lines: str) -> None:
        for line in lines:
            self.stderr.write(plain(line), style_func=str)

    def _start(self, world: World, *, skip_past: bool) -> None:
        if not world.triggers:
            raise Refused("The factory has no triggers. Try `headrace run --now TIME --fast`.")
        if skip_past:
            world.skip_past()
        for name in world.triggers:
            try:
                note = world.start(name)
            except Refused as refusal:
                note = f"It was not started. {refusal.message}"
            self._note(*[f"{name}: {note}"] * bool(note))

    def _simulate(self, world: World, end: datetime, options: dict[str, Any]) -> None:
        start, due = timezone.now(), time.monotonic() + REPORT_SECONDS
        coming = happenings.read(options["events"], world) if options["events"] else []
        if outside := [each for each in coming if not start <= each.time <= end]:
            raise Refused(f"An event at {iso(outside[0].time)} is not between --from and --to.")
        if options["files"]:
            shutil.copytree(options["files"], world.storage, dirs_exist_ok=True)
        self._start(world, skip_past=options["skip_past"])

        def report(now: datetime) -> None:
            nonlocal due
            if time.monotonic() > due:
                due = time.monotonic() + REPORT_SECONDS
                self._note(f"At {iso(now)}, after {world.factory.runs.count():,} runs.")

        world.steps.append(report)
        for each in coming:
            world.run(until=each.time)
            each.happen(world)
        world.run(until=end)
