from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from factory.catalog.export import cautions, to_folder
from factory.management.report import plain
from factory.models import Factory
from factory.site import command
from factory.text import counted


class Command(command.Command):
    help = "Write a factory as a Git-integration folder, with its secrets masked."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("dir", type=Path, help="the folder to write or bring up to date")
        parser.add_argument("--factory", required=True, help="the factory's name")

    def handle(self, *args: Any, **options: Any) -> None:
        factory = Factory.objects.named(options["factory"])
        export = to_folder(factory, options["dir"])
        for path in export.removed:
            self.stdout.write(f"Removed {path}, which {factory} no longer has.")
        for path in export.strays:
            self.stdout.write(f"note: {path} was there before, and is no part of {factory}")
        for caution in cautions(factory):
            self.stdout.write(plain(f"warning: {caution}"))
        self.stdout.write(f"Wrote {counted(len(export.files), 'file')} to {options['dir']}.")
