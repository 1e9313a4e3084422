from argparse import ArgumentParser
from datetime import datetime
from typing import Any

from django.utils import timezone

from factory.access import audit
from factory.connectors import folders
from factory.definitions.times import iso
from factory.errors import Refused
from factory.management import arguments
from factory.models import Definition, Factory
from runs import lifecycle
from runs.management import following
from runs.management.progress import Progress
from runs.models import pipeline_of


class Command(following.Command):
    help = "Run a pipeline and wait for it, with or without a server. Ctrl-C cancels the run."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("pipeline")
        parser.add_argument(
            "--now",
            metavar="TIME",
            type=arguments.time,
            help="start a simulated clock at this time",
        )
        parser.add_argument("--fast", action="store_true", help="jump over Waits and retry delays")
        super().add_arguments(parser)

    def handle(
        self, *, pipeline: str, factory: str, pairs: list[str], json: bool, **options: Any
    ) -> None:
        definition = Factory.objects.named(factory).definitions.named("pipeline", pipeline)
        given = following.arguments(definition, pairs)
        if options["now"] or options["fast"]:
            self._simulate(
                definition, given, options["now"] or timezone.now(), fast=options["fast"], json=json
            )
        else:
            self.follow(lifecycle.create_run(definition, given), json=json)

    def _simulate(
        self, pipeline: Definition, given: dict[str, str], now: datetime, *, fast: bool, json: bool
    ) -> None:
        from runs.simulation import throwaway
        from runs.simulation.clock import Simulation

        factory = pipeline.factory
        folders.check_own(factory)
        under_way = factory.runs.filter(pipeline_key=pipeline.key, ended_at=None)
        if pipeline_of(pipeline.version_id).concurrency and under_way.exists():
            raise Refused(f"'{pipeline}' has a run under way, which this one could not wait for.")
        audit.record(
            "ran", f"pipeline {pipeline}", factory=factory, detail=f"simulated, at {iso(now)}"
        )
        with throwaway.copy_of(factory), Simulation(now, is_fast=fast) as simulation:
            run = lifecycle.create_run(pipeline, given)
            progress = Progress(run, self.stderr if json else self.stdout)
            simulation.steps.append(lambda now: progress.update())
            simulation.run()
            self.conclude(run, progress, json=json)
