from argparse import ArgumentParser
from typing import Any

from factory.access import azure_permits
from factory.models import Factory
from factory.site import command


class Command(command.Command):
    help = "Allow or end a live factory's sign-in to Azure. Without options, show it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--factory", required=True)
        switch = parser.add_mutually_exclusive_group()
        switch.add_argument(
            "--allow",
            action="store_const",
            const=True,
            dest="is_allowed",
            help="let its definitions use this machine's identity and Key Vault",
        )
        switch.add_argument("--end", action="store_const", const=False, dest="is_allowed")
        pair: dict[str, Any] = {"nargs": 2, "action": "append", "metavar": ("RESOURCE", "HOST")}
        parser.add_argument("--add-host", help="send the resource's tokens there too", **pair)
        parser.add_argument("--remove-host", **pair)

    def handle(self, factory: str, is_allowed: bool | None, **given: Any) -> None:
        found = Factory.objects.named(factory)
        add, remove = (map(tuple, given[key] or ()) for key in ("add_host", "remove_host"))
        permit = azure_permits.change(found, is_allowed=is_allowed, add=add, remove=remove)
        self.stdout.write(f"{found} may{'' if permit.is_allowed else ' not'} sign in to Azure.")
        for resource, host in permit.pairs:
            self.stdout.write(f"Tokens for {resource} also go to {host}")
