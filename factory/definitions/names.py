"""What things may be called, and the file names that they get."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from itertools import count
from urllib.parse import quote

from factory.definitions import kinds, limits
from factory.definitions.base import Problem, warning

FACTORY_RULE = "up to 63 letters, digits and single inner hyphens, such as sales-dev"
AZURE_SHORTEST_FACTORY_NAME = 3
_AZURE_FORBIDS = ".+?/<>*%&:\\"
_AZURE_LENGTHS = {"activity": 55, kinds.PIPELINE: 140, kinds.TRIGGER: 140}
_UNSAFE_IN_FILE_NAME = re.compile(
    r'[\x00-\x1f\x7f<>:"/\\|?*%]|^\.|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)).', re.IGNORECASE
)


def is_factory_name(name: str) -> bool:
    return len(name) <= 63 and bool(re.fullmatch(r"[A-Za-z0-9]+(-[A-Za-z0-9]+)*", name))


def check_name(kind: str, name: str, path: str = "name") -> Iterator[Problem]:
    """Errors for names that cannot serve in an address, and warnings for Azure's other rules."""
    if not name.strip():
        yield Problem(path, "must not be blank")
    elif len(name) > limits.NAME_LENGTH:
        yield Problem(path, f"must have at most {limits.NAME_LENGTH} characters, not {len(name)}")
    elif re.search(r"[\x00-\x1f\x7f]", name) and kind != "activity":
        yield Problem(path, "must not hold a line break, a tab or another control character")
    elif kind in kinds.USED and (re.search(r"[/\\]", name) or not name.strip(".")):
        yield Problem(path, "must not hold / or \\, nor consist of dots")
    elif kind in (*kinds.USED, "activity"):
        if forbidden := sorted(set(name) & set(_AZURE_FORBIDS)):
            yield warning(path, f"Azure refuses a name with {' '.join(forbidden)}")
        elif not re.match(r"\w", name):
            yield warning(path, "Azure wants a name to start with a letter, a digit or _")
        if len(name) > (longest := _AZURE_LENGTHS.get(kind, limits.NAME_LENGTH)):
            yield warning(path, f"Azure allows at most {longest} characters, not {len(name)}")


def free_name(stem: str, taken: Iterable[str]) -> str:
    """Numbered as in Studio: Lookup1, Lookup2."""
    used = {name.casefold() for name in taken}
    return next(name for n in count(1) if (name := f"{stem}{n}").casefold() not in used)


def file_name(name: str) -> str:
    """A file name that is safe on Linux, macOS and Windows, and different for each name."""
    stem = _UNSAFE_IN_FILE_NAME.sub(lambda match: f"%{ord(match[0]):02X}", name)
    if len(stem.encode()) > 200:
        stem = f"{quote(stem)[:160]}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    return f"{stem}.json"
