import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from factory.db.backup import items
from factory.db.backup.save import save
from factory.site import command
from factory.text import counted

HAS_FLAWS = 3


class Command(command.Command):
    help = "Write the database and its keys to one file. The server may keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--with-data",
            action="store_true",
            help="add the files and databases under the home's storage/ and databases/",
        )

    def handle(self, *, file: Path, with_data: bool, **_: Any) -> None:
        if with_data and self.stderr.isatty():
            self.stderr.write("Copying storage/ and databases/…", style_func=str)
        data, flaws = save(file, with_data=with_data)
        self.stdout.write(f"Wrote {file}. It holds the keys to every secret, so keep it private.")
        if with_data:
            self._describe(data)
        elif held := [f"{name}/" for name, root in items.roots().items() if any(root.iterdir())]:
            self.stdout.write(f"It leaves out {' and '.join(held)}. To save data, add --with-data.")
        if flaws:
            advice = "Mend that, or take the backup when no pipeline is running."
            lines = ["The backup can be restored, but its data is not whole:", *flaws, advice]
            raise CommandError("\n".join(lines), returncode=HAS_FLAWS)

    def _describe(self, data: list[items.Item]) -> None:
        sizes = [each.size for each in data if each.kind == "file"]
        files = f"{counted(len(sizes), 'file')} of {counted(sum(sizes), 'byte')}"
        self.stdout.write(
            f"It has {files} from storage/ and databases/, and no data from elsewhere."
        )
        roots = [root.resolve() for root in items.roots().values()]
        for link in (each for each in data if each.kind == "link"):
            if not any(map(Path(os.path.realpath(link.place)).is_relative_to, roots)):
                self.stdout.write(f"{link.path} is saved as a link, without what it leads to.")
