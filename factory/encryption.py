"""Encryption at rest, under a key that is separate from Django's signing key."""

from functools import cache

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured


class WrongKey(ImproperlyConfigured):
    """This process lacks the key that the stored data was encrypted with."""


def encrypt(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode()


def decrypt(token: str) -> str:
    try:
        return _cipher().decrypt(token).decode()
    except InvalidToken:
        raise WrongKey(
            "The database was written with another encryption key. Restore keys/encryption in "
            "the home, or set HEADRACE_ENCRYPTION_KEYS as on the other machines."
        ) from None


def keys() -> list[str]:
    """The first key encrypts and all of them decrypt, so that a key can be replaced."""
    return list(settings.ENCRYPTION_KEYS or (settings.KEYS_ROOT / "encryption").read_text().split())


@cache
def _cipher() -> MultiFernet:
    return MultiFernet([Fernet(key) for key in keys()])
