from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from factory.db.backup.restore import restore
from factory.site import command


class Command(command.Command):
    help = "Fill an empty SQLite or PostgreSQL database from a backup."
    needs_home = False  # preparing it would make new keys, and tables too new for the backup

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **_: Any) -> None:
        self.stdout.write(f"Restored {restore(file):,} rows.")
