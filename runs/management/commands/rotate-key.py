import secrets
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.db import transaction

from factory.access import audit
from factory.errors import Refused
from factory.keys import files, keyring
from factory.keys.rotation import Rotation, alone
from factory.site import command, home
from factory.text import counted, listed
from runs import health
from runs.models import ActivityRun, ActivityStatus, FileChange, Phase


class Command(command.Command):
    help = "Encrypt everything again under a new key. Servers may keep running."
    needs_home = False  # a signing key that is being replaced need not be the database's

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--signing", action="store_true", help="replace the signing key instead"
        )
        parser.add_argument(
            "--force",
            action="store_true",
            help="finish although no key opens some values, or work depends on the signing key",
        )

    def handle(self, *, signing: bool, force: bool, **_: Any) -> None:
        if signing:
            self._signing(force)
        else:
            self._encryption(force)

    def _encryption(self, force: bool) -> None:
        home.prepare()
        rotation = Rotation(self._report, force=force)
        rotation.run()
        where = keyring.source("encryption")
        if not rotation.had_old_key:  # the new one may have been put second
            self.stdout.write(
                f"Nothing was replaced: the database needs only the first key in {where}, as it "
                "did before. Keep that key. A new one must come before it."
            )
            return
        but = f", but for {counted(rotation.unreadable, 'value')} that no key opens"
        self.stdout.write(
            f"Encrypted {counted(rotation.changed, 'row')} again. "
            f"Everything is under the first key in {where}{but if rotation.unreadable else ''}."
        )
        how = f"delete {files.path('retired')}"
        if settings.ENCRYPTION_KEYS:
            how = "leave only the first key in HEADRACE_ENCRYPTION_KEYS, on every machine"
            if files.read("encryption"):
                how += f", and delete {files.path('encryption')}"
        self.stdout.write("Back that key up. Every machine needs it.")
        self.stdout.write(f"The old key can be thrown away: {how}.")
        self.stdout.write(
            "Earlier backups hold their own keys. Any other earlier copy of the database, such as "
            "those in the home's upgrades/, can be read only with the old key."
        )

    def _report(self, line: str) -> None:
        self.stderr.write(line, style_func=str)
        self.stderr.flush()

    def _signing(self, force: bool) -> None:
        with keyring.any_signing_key():
            home.prepare()
        with alone():
            if not force and (work := _signed_work()):
                raise Refused(
                    f"The old signing key is in use by {listed(work)}. Let the work finish and "
                    "stop the clusters first, or add --force."
                )
            if not keyring.is_in_variable("signing"):
                settings.SECRET_KEY = secrets.token_urlsafe(50)
                files.write("signing", settings.SECRET_KEY)
            with transaction.atomic():
                if not keyring.record_signing_key():
                    self.stdout.write(
                        "The database's signing key is the one in HEADRACE_SIGNING_KEY. To replace "
                        "it, set that to the text of `openssl rand -base64 48`, and run this again."
                    )
                    return
                audit.record("replaced", "the signing key")
        self.stdout.write(
            f"The database's signing key is now the one in {keyring.source('signing')}. Give it to "
            "every machine, and start the servers again. Everyone must sign in again."
        )


def _signed_work() -> list[str]:
    hooks = ActivityRun.objects.filter(type__iexact="WebHook").exclude(phase=Phase.DONE)
    changes = FileChange.objects.exclude(attempt__status=ActivityStatus.SUCCEEDED)
    counts = {
        "running cluster": health.live_clusters().count(),
        "unfinished WebHook call": hooks.count(),
        "data flow's half-changed folder": changes.count(),
    }
    return [counted(count, noun) for noun, count in counts.items() if count]
