from urllib.parse import urlsplit


def is_protected(url: object) -> bool:
    """Whether the client secret and tokens may travel there."""
    try:
        parts = urlsplit(str(url))
    except ValueError:
        return False
    if parts.scheme == "http":
        return parts.hostname in ("127.0.0.1", "localhost", "::1")
    return parts.scheme == "https" and bool(parts.hostname)
