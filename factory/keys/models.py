from contextlib import suppress
from typing import Any

from django.db import DatabaseError, connection, models

from factory.fields import JSONTextField, MessageField


class KeyringManager(models.Manager["Keyring"]):
    def stored(self) -> "Keyring | None":
        """Also for a database that is not migrated yet."""
        # A failed query would spoil a transaction.
        if not connection.in_atomic_block:
            with suppress(DatabaseError):
                return self.first()
        return self.first() if Keyring._meta.db_table in table_names() else None


class Keyring(models.Model):
    """The one row that says which keys are the database's. It holds their marks, not the keys."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    signing = models.CharField(max_length=64)
    current = models.CharField(max_length=12)  # new values are written under it
    older = JSONTextField(default=list)  # some values may still be under these
    retired = JSONTextField(default=list)  # and none under these, ever again
    # See `factory.keys.handover`.
    proposed = models.CharField(max_length=12, blank=True)
    proposed_at = models.DateTimeField(null=True)
    objector = MessageField(blank=True)
    revision = models.PositiveBigIntegerField(default=0)

    objects = KeyringManager()

    def __str__(self) -> str:
        return "The database's keys"

    @property
    def needed(self) -> set[str]:
        return {self.current, *self.older}

    def change(self, **values: Any) -> bool:
        """Unless another process has changed the row since it was read."""
        unchanged = Keyring.objects.filter(revision=self.revision)
        return bool(unchanged.update(revision=self.revision + 1, **values))


def table_names() -> list[str]:
    return connection.introspection.table_names()
