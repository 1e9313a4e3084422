"""What the rows say about the keys of a database that has no keyring, such as 0.1.0's."""

from contextlib import suppress

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.core import signing
from django.db import connection
from django.utils import timezone

from factory import encryption
from factory.keys import columns
from factory.keys.models import table_names

SAMPLE = 100
# No machine can work without these. Any other row may be a stray's, and must not shut all out.
_ESSENTIAL = {
    "factory_definition": "SELECT document FROM factory_version WHERE id = "
    "(SELECT version_id FROM factory_definition ORDER BY updated_at {} LIMIT 1)",
    "runs_pipelinerun": "SELECT arguments FROM runs_pipelinerun ORDER BY id DESC LIMIT 1",
}
_ENDS = ("ASC", "DESC")


def marks_in_use() -> set[str] | None:
    """Of this machine's keys, those that open the oldest and newest values.

    It is empty if nothing is encrypted yet, and None if the machine lacks a key.
    """
    tables = table_names()
    vital = {sql.format(end) for on, sql in _ESSENTIAL.items() if on in tables for end in _ENDS}
    essential, others = _marks(list(vital)), _marks(_samples(tables))
    found = essential | others
    return None if "" in essential or found == {""} else found - {""}


def _samples(tables: list[str]) -> list[str]:
    queries, quote = [], connection.ops.quote_name
    with connection.cursor() as cursor:
        for model, names in columns.encrypted().items():
            if (table := model._meta.db_table) not in tables:
                continue
            cursor.execute(f"SELECT * FROM {table} WHERE 1 = 0")
            present = {each[0] for each in cursor.description}
            # Tokens start with g. A column that a migration has yet to encrypt holds JSON.
            queries += [
                f"SELECT found FROM (SELECT {quote(name)} AS found FROM {table} "
                f"ORDER BY {model._meta.pk.column} {end} LIMIT {SAMPLE}) sample "
                "WHERE substr(found, 1, 1) = 'g' LIMIT 1"
                for name in present.intersection(names)
                for end in _ENDS
            ]
    return queries


def _marks(queries: list[str]) -> set[str]:
    """An empty mark stands for a value that no key opens."""
    marks = set()
    with connection.cursor() as cursor:
        for query in queries:
            cursor.execute(query)
            for (token,) in cursor.fetchall():
                if token is not None:
                    opened = encryption.keys.open(token)
                    marks.add(opened[0].mark if opened else "")
    return marks


def signed_otherwise() -> bool:
    """Sessions are all that the database holds under the signing key."""
    if Session._meta.db_table not in table_names():
        return False
    live = Session.objects.filter(expire_date__gt=timezone.now()).order_by("-expire_date")
    texts = list(live.values_list("session_data", flat=True)[:SAMPLE])
    signer = signing.TimestampSigner(key=settings.SECRET_KEY, salt=SessionStore().key_salt)
    for text in texts:
        with suppress(signing.BadSignature):
            signer.unsign(text)
            return False
    return bool(texts)
