"""The keys in a backup."""

from collections.abc import Iterator
from contextlib import contextmanager
from zipfile import ZipFile

from django.conf import settings

from factory import encryption
from factory.errors import Refused
from factory.keys import files, keyring


def save(archive: ZipFile) -> None:
    """Call this inside the backup's snapshot, whose rows a rotation may since have changed."""
    ring = keyring.verify()
    keys = {key.mark: key for key in encryption.keys.read_again()} | encryption.keys.known
    marks = dict.fromkeys([ring.current, *keys] if ring else keys)
    kept = (keys[mark].text for mark in marks if not ring or mark not in ring.retired)
    archive.writestr("keys/signing", settings.SECRET_KEY)
    archive.writestr("keys/encryption", "\n".join(kept))


def restore(archive: ZipFile) -> None:
    """Before the rows. A home keeps the keys that it has."""
    keyring.load()
    theirs = archive.read("keys/encryption").decode().split()
    if not (ours := encryption.keys.given()):
        files.write("encryption", *theirs)
    elif not {encryption.Key(text).mark for text in theirs} <= {key.mark for key in ours}:
        raise Refused(
            "The backup has another encryption key than this home. Restore into a new home, "
            "without HEADRACE_ENCRYPTION_KEYS, or add the keys in the backup's keys/encryption "
            f"to {keyring.source('encryption')}."
        )
    if not keyring.is_in_variable("signing") and not files.read("signing"):
        files.write("signing", archive.read("keys/signing").decode())
    keyring.load()


@contextmanager
def keeping_the_signing_key() -> Iterator[None]:
    """Around a restore, which must not bring back a signing key that was replaced since."""
    with keyring.any_signing_key():
        yield
    keyring.record_signing_key()
