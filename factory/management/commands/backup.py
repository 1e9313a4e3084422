from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from factory.db.backup.save import save
from factory.site import command


class Command(command.Command):
    help = "Write the database and its keys to one file. The server may keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **_: Any) -> None:
        save(file)
        self.stdout.write(f"Wrote {file}. It holds the keys to every secret, so keep it private.")
