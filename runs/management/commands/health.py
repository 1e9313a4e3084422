from typing import Any

from django.conf import settings

from factory.site import command, presence


class Command(command.Command):
    help = "Say whether this machine's own servers work, for a container's health check."
    needs_home = False

    def handle(self, **_: Any) -> None:
        presence.report(settings.HOME)
