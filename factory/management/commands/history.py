from typing import Any

from django.core.management.base import CommandError, CommandParser

from factory.catalog.history import loads, revisions
from factory.definitions import kinds
from factory.definitions.base import Json
from factory.management.report import plain
from factory.models import Factory, Revision
from factory.site import command


class Command(command.Command):
    help = "List a factory's loads, and the edits between them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--factory", required=True, help="the factory's name")
        parser.add_argument("--limit", type=int, default=50, help="how many of each; 50 by default")
        parser.add_argument("--json", action="store_true", help="print them as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        factory, limit = Factory.objects.named(options["factory"]), options["limit"]
        if not 0 < limit <= 10_000:
            raise CommandError("--limit must be from 1 to 10000.")
        lines = loads.lines(factory, factory.loads.order_by("-number")[:limit])
        by_hand = factory.revisions.filter(load=None).exclude(change=revisions.FOUND)
        edits = list(by_hand.defer("sides").order_by("-pk")[:limit])
        if options["json"]:
            shown = [_change(each) | {"at": each.at.isoformat(), "by": each.by} for each in edits]
            self.write_json({"loads": [_load(each) for each in lines], "edits": shown})
            return
        rows = [(each.load.at, str(each.load), each.load.by, _text(each)) for each in lines]
        rows += [(x.at, "edit", x.by, f"{x.change} {kinds.label(x.kind)} {x.name}") for x in edits]
        for at, what, by, text in sorted(rows, key=lambda row: row[0], reverse=True):
            self.stdout.write(plain(f"{what:<9} {at:%Y-%m-%d %H:%M} UTC  {by}  {text}"))
        if not rows:
            self.stdout.write(f"Nothing has been loaded into {factory}, or edited in it.")


def _text(line: loads.Line) -> str:
    environment, undone = line.load.environment, line.undone_by
    remarks = [line.origin, environment and f"environment {environment}"]
    remarks += [f"undone by load {undone}"] if undone else []
    return line.summary + (f" ({'; '.join(filter(None, remarks))})" if any(remarks) else "")


def _load(line: loads.Line) -> Json:
    load = line.load
    return {
        "load": load.number,
        "at": load.at.isoformat(),
        "by": load.by,
        "source": load.source,
        "environment": load.environment or None,
        "undoes": load.undoes,
        "undoneBy": line.undone_by,
        "changes": [_change(each) for each in load.revisions.defer("sides").order_by("pk")],
    }


def _change(revision: Revision) -> Json:
    return {"kind": revision.kind, "name": revision.name, "change": revision.change}
