from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from factory.catalog.load import LoadRefused, load
from factory.definitions.sources import read_path
from factory.management.plan import print_plan
from factory.management.report import plain, print_report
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
            "--env",
            metavar="NAME",
            help="an environment of headrace.json, which is remembered",
        )
        parser.add_argument(
            "--sandbox", action="store_true", help="reach nothing that the definitions name"
        )
        parser.add_argument(
            "--prune", action="store_true", help="delete the definitions that the path lacks"
        )
        parser.add_argument(
            "--dry-run", action="store_true", help="show the plan with diffs, and change nothing"
        )
        parser.add_argument("--json", action="store_true", help="print the report as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        path, dry, as_json = options["path"], options["dry_run"], options["json"]
        try:
            report = load(
                read_path(path),
                options["factory"],
                environment=options["env"],
                sandbox=options["sandbox"],
                prune=options["prune"],
                origin=str(path.resolve()),
                dry=dry,
            )
        except LoadRefused as refusal:
            print_report(self, refusal.report, as_json=as_json, more={"changes": []})
            errors = counted(len(refusal.report.errors), "error")
            raise CommandError(f"Nothing was loaded, because of {errors}.") from None
        plan = report.plan
        assert plan is not None
        more = {**plan.as_json(with_diffs=dry), "load": report.number} if as_json else None
        print_report(self, report, as_json=as_json, more=more)
        print_plan(self, plan, dry=dry, as_json=as_json)
        if as_json:
            return
        for need in report.needs:
            place = f"{settings.STORAGE_ROOT / plan.after.name}/" * (not need.linked_service)
            within = need.linked_service and f" in {need.linked_service}"
            self.stdout.write(plain(f"{'needs':>12}  the {need.kind} {place}{need.name}{within}"))
        kind = "sandbox" if plan.after.sandbox else "factory"
        where = f"the {'new ' * (dry and plan.is_new)}{kind} {plan.after.name}"
        if dry:
            self.stdout.write(f"Dry run, so nothing was loaded into {where}: {plan.summary}.")
        else:
            done = f"Loaded into {where}: {plan.summary}. This is load {report.number}."
            self.stdout.write(self.style.SUCCESS(done))
