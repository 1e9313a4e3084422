import hashlib
import json
import uuid


def digest(*parts: object) -> uuid.UUID:
    """A key of fixed size for any text that users send."""
    return uuid.UUID(bytes=hashlib.sha256(json.dumps(parts).encode()).digest()[:16])
