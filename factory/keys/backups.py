"""The keys in a backup."""

from zipfile import ZipFile

from django.conf import settings

from factory import encryption
from factory.errors import Refused
from factory.keys import files


def save(archive: ZipFile) -> None:
    """Call this inside the backup's snapshot."""
    archive.writestr("keys/signing", settings.SECRET_KEY)
    archive.writestr("keys/encryption", "\n".join(encryption.keys()))


def restore(archive: ZipFile) -> None:
    keys = archive.read("keys/encryption").decode()
    files.keep("signing", archive.read("keys/signing").decode())
    in_use = settings.ENCRYPTION_KEYS or files.keep("encryption", keys).split()
    if not set(keys.split()) <= set(in_use):
        raise Refused(
            "The backup has another encryption key than this home. Restore into a new home, "
            "without HEADRACE_ENCRYPTION_KEYS."
        )
