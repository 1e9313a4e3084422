"""What `headrace doctor` says about the keys."""

from collections.abc import Iterator

from django import db

from factory import encryption
from factory.db import schema
from factory.doctor import tables
from factory.doctor.findings import Finding, advice, check, failed, ok, unchecked
from factory.errors import Refused
from factory.keys import files, keyring
from factory.keys.models import Keyring

FINISH = "Give every machine the same keys, and run `headrace rotate-key`. Keep the old key."


@check("keys")
def keys() -> Iterator[Finding]:
    try:
        keyring.load()
        if tables.is_absent() or not schema.is_made():
            yield unchecked("There is no database yet to compare the keys with.")
            return
        ring = keyring.verify()
    except db.Error:
        yield unchecked("The database cannot be read.")
        return
    except Refused as refusal:
        fault, _, mend = refusal.message.partition(". ")
        yield failed(f"{fault}.", mend)
        return
    if ring is None:
        yield ok("The database has recorded no keys yet. The first command records this machine's.")
        return
    yield ok("The signing key and the encryption keys are the database's.")
    yield from _rotation(ring)


def _rotation(ring: Keyring) -> Iterator[Finding]:
    given, where = [key.mark for key in encryption.keys.given()], keyring.source("encryption")
    if ring.older:
        yield advice("A rotation is unfinished: values may still be under an old key.", FINISH)
    elif given[0] != ring.current and given[0] not in ring.retired:
        lacking = f", as {ring.objector} lacked it" if ring.objector else ""
        yield advice(f"A rotation is unfinished: the new key is not in use yet{lacking}.", FINISH)
    elif set(given) & set(ring.retired):
        yield advice(f"{where} holds an old key that the database no longer needs.", "Take it out.")
    for name in ("retired", "encryption") if keyring.is_in_variable("encryption") else ("retired",):
        if _holds_a_retired_key(name, ring):
            yield advice(
                f"{files.path(name)} holds an old key that the database no longer needs.",
                "Delete it, unless you keep copies of the database from before the rotation.",
            )


def _holds_a_retired_key(name: str, ring: Keyring) -> bool:
    try:
        return any(encryption.Key(text).mark in ring.retired for text in files.read(name).split())
    except ValueError:
        return False
