"""Functions on bytes: hashes, GUIDs, sizes and encryption."""

import gzip
import hashlib
import os
import random
import zlib
from functools import partial
from io import BytesIO
from typing import Any
from uuid import uuid4

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql import objects
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.functions.registry import TEXT, Call, function
from factory.connectors.databases.tsql.queries.operators import MAX_TEXT, within_limit
from factory.connectors.databases.tsql.queries.values import VOLATILE, Value, changing
from factory.connectors.databases.tsql.types.base import BIGINT, GUID, INT, LONG_BINARY, MAX, Type

BYTES = Type("varbinary", 8000)
_HASHES = {"MD5": "md5", "SHA": "sha1", "SHA1": "sha1", "SHA2_256": "sha256", "SHA2_512": "sha512"}
_OURS = b"HR\0\0"  # in place of the version that SQL Server's encrypted values start with


def _bytes(call: Call, value: Value) -> Value:
    if value.type.family not in ("text", "binary"):
        raise failure(8116, f"Argument data type {value.type.name} is invalid for {call.name}.")
    return call.scope.convert(value, LONG_BINARY, is_explicit=True)


@function("NEWID NEWSEQUENTIALID", 0)
def _new_id(call: Call) -> Value:
    return changing(GUID, lambda: str(uuid4()), VOLATILE)


@function("HASHBYTES", 2)
def _hash(call: Call) -> Value:
    def digest(algorithm: str, data: bytes) -> bytes:
        if algorithm.upper() not in _HASHES:
            raise Untranslatable(f"HASHBYTES with '{algorithm}'")
        return hashlib.new(_HASHES[algorithm.upper()], data, usedforsecurity=False).digest()

    return call.giving(
        BYTES, digest, call.converted(call.values[0], TEXT), _bytes(call, call.values[1])
    )


@function("CHECKSUM BINARY_CHECKSUM", 1, 254)
def _checksum(call: Call) -> Value:
    """Microsoft does not say how they are computed. That of a new GUID is just a random number."""
    if [each.name.upper() for each in call.nodes] != ["NEWID"]:
        raise Untranslatable(f"{call.name} of anything but NEWID(); HASHBYTES works")
    return changing(INT, lambda: random.randrange(1 - 2**31, 2**31), VOLATILE)


@function("DATALENGTH", 1)
def _size(call: Call) -> Value:
    [value] = call.values
    kind = value.type
    if kind.family in ("text", "binary"):
        return call.giving(BIGINT if kind.size == MAX else INT, len, _bytes(call, value))
    if (width := objects.width(kind)) < 0 or kind.name == "decimal":
        raise Untranslatable(f"DATALENGTH of a {kind.name}")
    return call.giving(INT, lambda _: width, value)


def _decompressed(data: bytes) -> bytes:
    try:
        return within_limit(gzip.GzipFile(fileobj=BytesIO(data)).read(MAX_TEXT + 1))  # type: ignore[no-any-return]
    except (OSError, EOFError, zlib.error):
        raise failure(9826, "DECOMPRESS was given data that is not GZIP.") from None


@function("COMPRESS DECOMPRESS", 1)
def _gzip(call: Call) -> Value:
    change: Any = partial(gzip.compress, mtime=0) if call.name == "COMPRESS" else _decompressed
    return call.giving(LONG_BINARY, change, _bytes(call, *call.values))


def _encrypted(phrase: bytes, data: bytes) -> bytes:
    nonce = os.urandom(12)
    return _OURS + nonce + AESGCM(hashlib.sha256(phrase).digest()).encrypt(nonce, data, None)


def _decrypted(phrase: bytes, data: bytes) -> bytes | None:
    if not data.startswith(_OURS):
        raise Untranslatable("DECRYPTBYPASSPHRASE of what was encrypted elsewhere")
    try:
        return AESGCM(hashlib.sha256(phrase).digest()).decrypt(data[4:16], data[16:], None)
    except InvalidTag:
        return None


@function("ENCRYPTBYPASSPHRASE DECRYPTBYPASSPHRASE", 2)
def _by_passphrase(call: Call) -> Value:
    change: Any = _encrypted if call.name.startswith("EN") else _decrypted
    phrase = call.scope.convert(call.values[0], Type("nvarchar", MAX))
    return call.giving(BYTES, change, _bytes(call, phrase), _bytes(call, call.values[1]))
