"""Reading connection strings and URLs, for the connectors and for whoever looks for secrets."""

import re
from collections.abc import Iterator
from typing import NamedTuple

SERVER_KEYS = ("server", "datasource", "host", "address", "addr", "networkaddress")
DATABASE_KEYS = ("database", "initialcatalog", "db")
# Keys hold slashes and come from variables unescaped, so the last @ ends the credentials.
CREDENTIALS = re.compile(r"(?P<user>[^:]*)(?::(?P<secret>.*))?@", re.DOTALL)

_KEY = re.compile(r"([^=;]*+)=\s*+")
_QUOTED = {
    '"': re.compile(r'"(?:[^"]++|"")*+'),
    "'": re.compile(r"'(?:[^']++|'')*+"),
    "{": re.compile(r"\{(?:[^}]++|\}\})*+"),
}
_CLOSED = re.compile(r"""["'}](?=\s*+(?:;|\Z))""")


class Setting(NamedTuple):
    """A key as it is written, and where its value is. A part without `=` has no key."""

    key: str
    start: int
    end: int
    is_quoted: bool = False


def settings_in(text: str) -> Iterator[Setting]:
    position = 0
    unclosed = dict.fromkeys(_QUOTED, 0)  # how far a search for the closing mark went in vain
    while position < len(text):
        key = _KEY.match(text, position)
        start, closed = key.end() if key else position, None
        if key and (mark := text[start : start + 1]) in _QUOTED and start >= unclosed[mark]:
            inside = _QUOTED[mark].match(text, start)
            assert inside, "it starts with the mark"
            if not (closed := _CLOSED.match(text, inside.end())) and mark == "{":
                unclosed[mark] = inside.end()
        stop = text.find(";", closed.end() if closed else start)
        stop = len(text) if stop < 0 else stop
        end = start + len(text[start:stop].rstrip())
        if key or end > start:
            yield Setting(key[1].strip() if key else "", start, end, bool(closed))
        position = stop + 1


def read_connection_string(text: str) -> dict[str, str]:
    """Keys lose their case and their spaces."""
    return {
        key.lower().replace(" ", ""): unquoted(text[start:end]) if is_quoted else text[start:end]
        for key, start, end, is_quoted in settings_in(text)
        if key
    }


def unquoted(value: str) -> str:
    if len(value) > 1 and value[0] + value[-1] in ('""', "''", "{}"):
        return value[1:-1].replace(value[-1] * 2, value[-1])
    return value
