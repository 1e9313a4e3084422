"""Replacing the encryption key. Any step may be killed, and taken again."""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from cryptography.fernet import Fernet
from django.conf import settings
from django.db import OperationalError, connection, transaction

from factory import encryption
from factory.access import audit
from factory.encryption import Key
from factory.errors import Refused
from factory.keys import barrier, columns, files, keyring
from factory.keys.models import Keyring
from factory.keys.sweep import Sweep, Tally
from factory.text import counted

LOCK = 0x48524B59  # any number that no other program on the database uses
PATIENCE_SECONDS = 30
PAUSE_SECONDS = 0.2
REPORT_SECONDS = 2
AGAIN = "run `headrace rotate-key` again"
KEEP = "Keep the old key until then."


@contextmanager
def alone() -> Iterator[None]:
    """Both locks end with the process."""
    busy = Refused("Another `headrace rotate-key` is running. Let it finish, or end it.")
    with (settings.HOME / "rotate.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise busy from None
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_try_advisory_lock(%s)", [LOCK])
                if not cursor.fetchone()[0]:
                    raise busy
        yield


class Rotation:
    def __init__(self, report: Callable[[str], object], *, force: bool = False) -> None:
        self.report, self.force = report, force
        self.changed = self.unreadable = 0
        self.had_old_key = False

    def run(self) -> None:
        """When this returns, no value that can be read is under an old key, or ever will be."""
        with alone():
            self.key = self._new_key()
            self._hand_over()
            all_know_at = time.monotonic() + 2 * encryption.CHOICE_SECONDS
            ring, tables = Keyring.objects.get(), columns.encrypted()
            if connection.vendor == "sqlite":
                with connection.cursor() as cursor:
                    cursor.execute("PRAGMA secure_delete = ON")
            for model, names in tables.items():
                self._sweep(model, names)
            time.sleep(max(all_know_at - time.monotonic(), 0))
            self.report("Checking every table again.")
            old = [*ring.older, *ring.retired]
            tallies = [self._close(model, names, old) for model, names in tables.items()]
            self._account_for(tallies)
            given = {key.mark for key in encryption.keys.given()}
            self.had_old_key = bool(self.changed or given & set(old))
            self._retire(old)

    def _new_key(self) -> Key:
        given, ring = encryption.keys.given(), Keyring.objects.get()
        where = keyring.source("encryption")
        if given[0].mark in (*ring.older, *ring.retired):
            raise Refused(f"The first key in {where} is an old one. Put the newest first.")
        if len(given) > 1:
            return given[0]
        if settings.ENCRYPTION_KEYS:
            raise Refused(
                f"{where} holds one key, which is the only one that the database needs. To replace "
                "it, make a key with `openssl rand -base64 32 | tr '+/' '-_'`, set the variable to "
                f"NEW,OLD on every machine, restart them, and {AGAIN}."
            )
        files.write("encryption", Fernet.generate_key().decode(), given[0].text)
        self.report(f"Made a new key, and put it first in {where}.")
        return encryption.keys.given()[0]

    def _hand_over(self) -> None:
        if Keyring.objects.get().current == self.key.mark:
            return
        self.report("Asking the running servers whether they have the new key.")
        Keyring.objects.update(objector="")
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (ring := Keyring.objects.get()).current != self.key.mark:
            if ring.objector or time.monotonic() > deadline:
                raise Refused(
                    f"Nothing is encrypted under the new key yet, as {ring.objector or 'a server'} "
                    f"lacks it. Give every machine the keys in {keyring.source('encryption')}, "
                    f"restart those that take them from the variable, and {AGAIN}."
                )
            keyring.attend()
            time.sleep(PAUSE_SECONDS)

    def _sweep(self, model: Any, names: list[str]) -> Tally:
        sweep, reported_at = Sweep(model, names, self.key), time.monotonic()
        total = 0
        for tally in sweep.steps():
            if time.monotonic() - reported_at > REPORT_SECONDS:
                self._still_current()
                total = total or model._base_manager.count()
                self.report(f"{sweep.table}: {tally.seen:,} of {max(total, tally.seen):,} rows")
                reported_at = time.monotonic()
        if changed := sweep.tally.changed:
            self.report(f"{sweep.table}: encrypted {counted(changed, 'row')} again")
        self.changed += changed
        return sweep.tally

    def _close(self, model: Any, names: list[str], old: list[str]) -> Tally:
        """Behind the barrier, a sweep that passes over no row leaves none under an old key."""
        table, is_up = model._meta.db_table, not old
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not is_up:
            try:
                barrier.put_up(table, names, old)
                is_up = True
            except OperationalError as error:
                if getattr(error.__cause__, "sqlstate", "") != "55P03":  # the lock timed out
                    raise
                self._wait(table, deadline)
        tally = self._sweep(model, names)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while tally.locked:
            self._wait(table, deadline)
            tally = self._sweep(model, names)
        return tally

    def _wait(self, table: str, deadline: float) -> None:
        if time.monotonic() > deadline:
            raise Refused(
                f"A transaction has kept rows of {table} locked for {PATIENCE_SECONDS} seconds. "
                f"Let it finish, or end its process, and {AGAIN}. {KEEP}"
            )
        time.sleep(PAUSE_SECONDS)

    def _account_for(self, tallies: list[Tally]) -> None:
        self._still_current()
        self.unreadable = sum(tally.unreadable for tally in tallies)
        for tally in tallies:
            for example in tally.examples:
                self.report(f"No key opens {example}.")
        if self.unreadable and not self.force:
            raise Refused(
                f"No key opens {counted(self.unreadable, 'value')}. Add the key for that at the "
                f"end of {keyring.source('encryption')}, and {AGAIN}. {KEEP} If there is no such "
                "key, --force finishes and leaves what cannot be read as it is."
            )

    def _still_current(self) -> Keyring:
        if (ring := Keyring.objects.get()).current != self.key.mark:
            raise Refused(
                "Another machine has brought a still newer key into use. Keep every key, give "
                f"this machine the same, and {AGAIN}."
            )
        return ring

    def _retire(self, old: list[str]) -> None:
        while (ring := self._still_current()).older:
            with transaction.atomic():
                if ring.change(older=[], retired=old):
                    audit.record("replaced", "the encryption key")
        if not settings.ENCRYPTION_KEYS:
            others = [key.text for key in encryption.keys.given() if key.mark != self.key.mark]
            files.write("retired", *dict.fromkeys([*others, *files.read("retired").split()]))
            files.write("encryption", self.key.text)
