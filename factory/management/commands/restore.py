from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from factory.db.backup.restore import restore
from factory.site import command
from factory.text import counted


class Command(command.Command):
    help = "Fill an empty SQLite or PostgreSQL database from a backup."
    needs_home = False  # preparing it would make new keys, and tables too new for the backup

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--without-data",
            action="store_true",
            help="leave out the files and databases that the backup has",
        )

    def handle(self, *, file: Path, without_data: bool, **_: Any) -> None:
        rows, files = restore(file, with_data=not without_data)
        data = f" and {counted(files, 'file')}" if files else ""
        self.stdout.write(f"Restored {rows:,} rows{data}.")
