"""Only a machine that has the database's keys may use it. The first to arrive decides them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from cryptography.fernet import Fernet
from django.conf import settings
from django.db import IntegrityError, transaction
from django.utils.crypto import salted_hmac

from factory import encryption
from factory.errors import Refused
from factory.keys import evidence, files, handover
from factory.keys.models import Keyring

VARIABLES = {"encryption": "HEADRACE_ENCRYPTION_KEYS", "signing": "HEADRACE_SIGNING_KEY"}

_any_signing_key = ContextVar("any_signing_key", default=False)


def load() -> None:
    """At a start. Another process may have made the files since the settings were read."""
    settings.SECRET_KEY = _own_signing_key() or settings.SECRET_KEY
    try:
        encryption.keys.given()
    except ValueError:
        raise Refused(
            f"{files.path('encryption')} is damaged: each line must be a Fernet key. Restore it "
            "from a backup or from another machine."
        ) from None


def verify() -> Keyring | None:
    """It changes nothing, and may be called before the database is made or migrated."""
    ring = Keyring.objects.stored()
    if ring is None:
        _verify_by_rows()
        return None
    if not ring.needed <= encryption.keys.known.keys():
        encryption.keys.read_again()
        if not ring.needed <= encryption.keys.known.keys():
            raise _wrong("encryption", partly=not ring.needed.isdisjoint(encryption.keys.known))
    if ring.signing != signing_mark() and not _any_signing_key.get():
        raise _wrong("signing")
    return ring


def attend() -> None:
    """Verify, and take part in a handover. Without one, it is a single query."""
    if ring := verify():
        handover.step(ring)


def _verify_by_rows() -> list[str]:
    """Returns the marks that are in use, in the order of this machine's keys."""
    given, marks = encryption.keys.read_again(), evidence.marks_in_use()
    if marks is None:
        raise _wrong("encryption")
    is_lost = marks and not _own_signing_key()
    if (is_lost or evidence.signed_otherwise()) and not _any_signing_key.get():
        raise _wrong("signing")
    in_use = [key.mark for key in given if key.mark in marks]
    encryption.keys.unrecorded = in_use[0] if in_use else ""
    return in_use


def join() -> None:
    """Once the database is migrated. The caller holds the home's lock."""
    if not Keyring.objects.exists():
        with suppress(IntegrityError):
            _found()
    attend()


def _found() -> None:
    """The row comes before the files, so that a machine which loses the race for it makes none."""
    in_use, given = _verify_by_rows(), encryption.keys.given()
    first = given[0] if given else encryption.Key(Fernet.generate_key().decode())
    current, *older = in_use or [first.mark]
    with transaction.atomic():
        Keyring.objects.create(signing=signing_mark(), current=current, older=older)
        if not _own_signing_key():
            files.write("signing", settings.SECRET_KEY)
        if not given:
            files.write("encryption", first.text)


@contextmanager
def any_signing_key() -> Iterator[None]:
    """For those who are about to make this machine's signing key the database's."""
    before = _any_signing_key.set(True)
    try:
        yield
    finally:
        _any_signing_key.reset(before)


def record_signing_key() -> bool:
    """Says whether that changed anything."""
    mark = signing_mark()
    return bool(Keyring.objects.exclude(signing=mark).update(signing=mark))


def signing_mark() -> str:
    return salted_hmac("headrace.keyring", "", algorithm="sha256").hexdigest()[:32]


def is_in_variable(name: str) -> bool:
    return bool(settings.SIGNING_KEY if name == "signing" else settings.ENCRYPTION_KEYS)


def source(name: str) -> str:
    return VARIABLES[name] if is_in_variable(name) else str(files.path(name))


def _own_signing_key() -> str:
    return settings.SIGNING_KEY or files.read("signing")


def _wrong(name: str, *, partly: bool = False) -> Refused:
    if partly:
        fault = f"The database also needs another encryption key, which {source(name)} lacks."
    elif is_in_variable(name) or files.read(name):
        fault = f"The database has another {name} key than the one in {source(name)}."
    else:
        fault = f"This machine has no {name} key: {source(name)} is missing."
    mend = (
        f"Set {VARIABLES[name]} as on the other machines, or copy keys/{name} from one of them "
        "or from a backup, and start again."
    )
    if name == "signing":
        mend += " If it is lost, or you mean to replace it, run `headrace rotate-key --signing`."
    return Refused(f"{fault} {mend}")
