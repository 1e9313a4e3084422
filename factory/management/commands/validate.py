from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from factory.catalog import environments
from factory.catalog.validate import validate
from factory.definitions.sources import read_path
from factory.management.report import print_report
from factory.site import command
from factory.text import counted


class Command(command.Command):
    help = "Check definitions without storing them, and say which pipelines Headrace can run."
    needs_home = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "path", type=Path, help="a definition file, a Git-integration folder or an ARM export"
        )
        parser.add_argument("--env", metavar="NAME", help="an environment of headrace.json")
        parser.add_argument(
            "--sandbox", action="store_true", help="check it as a sandbox would take it"
        )
        parser.add_argument(
            "--factory", default="", help="its name, which decides the folders and secrets it has"
        )
        parser.add_argument("--json", action="store_true", help="print the report as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        sandbox = options["sandbox"]
        source = environments.lay(read_path(options["path"]), options["env"], sandbox=sandbox)
        report = validate(source, name=options["factory"], sandbox=sandbox)
        print_report(self, report, as_json=options["json"])
        if report.errors:
            raise CommandError(f"Found {counted(len(report.errors), 'error')}.")
