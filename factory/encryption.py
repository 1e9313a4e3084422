"""Encryption at rest, under a key that is separate from Django's signing key.

A value is a Fernet token whose time, which nothing reads, is replaced by a digest of its key. So
its first characters are a mark by which SQL can tell the key. What 0.1.0 wrote has real times.
"""

import hmac
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

MARK_LENGTH = 12  # Fernet's version byte and the time, in Base64
CHOICE_SECONDS = 1


class WrongKey(ImproperlyConfigured):
    """This process lacks the key that the stored data was encrypted with."""

    def __init__(self) -> None:
        super().__init__(
            "The database was written with another encryption key. Restore keys/encryption in "
            "the home, or set HEADRACE_ENCRYPTION_KEYS as on the other machines."
        )


class Key:
    def __init__(self, text: str) -> None:
        self.text, self._fernet = text, Fernet(text)
        digest = hmac.digest(urlsafe_b64decode(text), b"headrace.mark", "sha256")[:8]
        self._time = int.from_bytes(digest, "big")
        self.mark = urlsafe_b64encode(b"\x80" + digest).decode()

    def encrypt(self, data: bytes) -> str:
        return self._fernet.encrypt_at_time(data, self._time).decode()

    def decrypt(self, token: str) -> bytes | None:
        try:
            return self._fernet.decrypt(token)
        except (InvalidToken, ValueError):  # the latter for text that is not ASCII
            return None


class Keys:
    """This process forgets none, as it may have read a row just before its key was retired."""

    def __init__(self) -> None:
        self.known: dict[str, Key] = {}
        self.unrecorded = ""  # the mark to write under until the database has a keyring
        self._chosen: tuple[Key, float] | None = None

    def given(self) -> list[Key]:
        """What the variable or the file holds now. ValueError if the file is damaged."""
        texts = settings.ENCRYPTION_KEYS
        with suppress(FileNotFoundError):
            texts = texts or (settings.KEYS_ROOT / "encryption").read_text().split()
        found = {key.mark: key for key in map(Key, texts)}
        self.known = self.known | found  # other threads may be going through the old one
        return list(found.values())

    def read_again(self) -> list[Key]:
        """A process that is running outlasts a file that is being edited."""
        try:
            return self.given()
        except (OSError, ValueError):
            return []

    def current(self) -> Key:
        """The one to write under. Only a process that has several asks the database."""
        now = time.monotonic()
        if self._chosen is None or not 0 <= now - self._chosen[1] < CHOICE_SECONDS:
            self._chosen = self._choose(), now
        return self._chosen[0]

    def _choose(self) -> Key:
        from factory.keys.models import Keyring

        given = self.read_again() or list(self.known.values())
        if not given:
            raise WrongKey
        if len(self.known) == 1:
            return given[0]
        ring = Keyring.objects.stored()
        mark = ring.current if ring else self.unrecorded or given[0].mark
        if mark not in self.known:
            raise WrongKey
        return self.known[mark]

    def open(self, token: str) -> tuple[Key, bytes] | None:
        marked = self.known.get(token[:MARK_LENGTH])
        for key in [marked] if marked else self.known.values():
            if (data := key.decrypt(token)) is not None:
                return key, data
        known = len(self.known)
        self.read_again()
        return self.open(token) if len(self.known) > known else None


keys = Keys()


def encrypt(text: str) -> str:
    return keys.current().encrypt(text.encode())


def decrypt(token: str) -> str:
    if opened := keys.open(token):
        return opened[1].decode()
    raise WrongKey


def renewed(value: Any) -> Any:
    """A statement's parameter, for another try after the key may have been replaced."""
    is_token = isinstance(value, str) and value[:MARK_LENGTH] in keys.known
    if is_token and len(keys.known) > 1 and (opened := keys.open(value)):
        return keys.current().encrypt(opened[1])
    return value
