from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from factory.catalog import projects
from factory.connectors.resolve import LinkedService
from factory.definitions.base import Json
from factory.definitions.sources.trees import Spot
from factory.management import arguments
from factory.management.report import plain
from factory.models import Factory
from factory.site import command
from factory.text import counted


class Command(command.Command):
    help = "Deploy SQL files or a database project into a sandbox, or query it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("linked_service")
        parser.add_argument(
            "paths",
            nargs="*",
            type=Path,
            metavar="path",
            help="a .sql file, a folder or a .sqlproj",
        )
        parser.add_argument("--factory", required=True, help="a sandbox")
        parser.add_argument("-c", "--command", metavar="QUERY", help="SQL to run, after any paths")
        pairs: dict[str, Any] = {"action": "append", "default": [], "metavar": "NAME=VALUE"}
        parser.add_argument("--var", "--variable", help="a SQLCMD variable", **pairs)
        parser.add_argument("-p", "--parameter", help="one of the linked service's", **pairs)
        parser.add_argument("--json", action="store_true", help="print problems and rows as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        if not (options["paths"] or options["command"]):
            raise CommandError("Give files to deploy, or a query with -c.")
        factory, self.as_json = Factory.objects.named(options["factory"]), options["json"]
        service = projects.database_service(
            factory, options["linked_service"], arguments.pairs(options["parameter"])
        )
        report: Json = {
            "problems": self._deploy(service, options["paths"], arguments.pairs(options["var"]))
        }
        if options["command"]:
            report |= self._query(service, options["command"])
        if self.as_json:
            self.write_json(report)
        if problems := report["problems"]:
            raise CommandError(f"{counted(len(problems), 'problem')}. All else was deployed.")

    def _deploy(
        self, service: LinkedService, paths: list[Path], variables: dict[str, str]
    ) -> list[Json]:
        if not paths:
            return []
        here = Spot.on_disk(Path.cwd())
        project = projects.read(service, list(map(Spot.on_disk, paths)), here, variables)
        problems = projects.deploy(service, project)
        if not self.as_json:
            for each in problems:
                self.stderr.write(plain(str(each)))
            count = len({each.file for each in problems})
            but = f", but for problems in {count}" if count else ""
            self.stdout.write(f"Deployed {counted(project.files, 'file')} to {service.name}{but}.")
        return list(map(asdict, problems))

    def _query(self, service: LinkedService, sql: str) -> Json:
        from factory.connectors.databases import browsing, values

        with projects.opened(service) as session:
            answer = browsing.ask(session, sql)
        for line in answer.log.splitlines():
            self.stderr.write(plain(line), style_func=str)
        for result in () if self.as_json else answer.results:
            cells = [["NULL" if cell is None else cell for cell in row] for row in result.shown]
            rows = [list(map(plain, row)) for row in (result.columns, *cells)]
            widths = [min(max(map(len, each)), 60) for each in zip(*rows, strict=True)]
            for row in (rows[0], ["-" * width for width in widths], *rows[1:]):
                self.stdout.write("  ".join(map(str.ljust, row, widths)).rstrip())
            self.stdout.write(f"({counted(len(result.rows), 'row')})")
        if not (self.as_json or answer.results):
            self.stdout.write(f"{counted(answer.affected, 'row')} affected.")
        sets = [
            [
                {key: values.json_value(cell) for key, cell in each.items()}
                for each in result.records
            ]
            for result in answer.results
        ]
        return {
            "rows": sets[-1] if sets else [],
            "resultSets": sets,
            "recordsAffected": answer.affected,
        }
