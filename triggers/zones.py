"""Time zones in triggers' JSON, and in sentences."""

from typing import Annotated

from pydantic import AfterValidator

from factory.expressions.zones import find_zone, is_windows_zone

# Windows zones that people know by another city than the one that they map to.
_CITIES = {
    "Europe/Berlin": "Amsterdam",
    "Europe/Kiev": "Kyiv",
    "Asia/Calcutta": "India",
    "Asia/Katmandu": "Kathmandu",
    "Asia/Rangoon": "Yangon",
    "America/Godthab": "Nuuk",
}


def _known(name: str) -> str:
    find_zone(name)
    return name


Zone = Annotated[str, AfterValidator(_known)]


def spoken(key: str, written: str) -> str:
    """Such as "Amsterdam time". `key` is the IANA name of the zone that was `written`."""
    if key == "Etc/UTC":
        return "UTC"
    if key.startswith("Etc/") or "/" not in key:
        return written
    known = _CITIES.get(key) if is_windows_zone(written) else None
    return f"{known or key.rpartition('/')[2].replace('_', ' ')} time"
