from typing import Any

from django.core.management.commands import migrate

from factory.site import command, upgrade


class Command(command.Command, migrate.Command):
    help = "Bring the database up to this release. Every other command does so too."
    needs_home = False  # preparing it calls this command

    def handle(self, *args: Any, **options: Any) -> None:
        if options["plan"] or options["check_unapplied"]:
            super().handle(*args, **options)
            return
        with upgrade.migrating():
            super().handle(*args, **options)
