"""Reads environment variables, and stops the program at one that cannot be used."""

import math
import os
from importlib.util import find_spec
from typing import Any, NoReturn, TypeVar
from urllib.parse import urlsplit

import environ
from cryptography.fernet import Fernet

N = TypeVar("N", int, float)

# `NAME=` in an environment file means the default. A secret may really be empty.
for _name, _value in list(os.environ.items()):
    if _name.startswith("HEADRACE_") and not _name.startswith("HEADRACE_SECRET_") and not _value:
        del os.environ[_name]

env = environ.Env()


def number(name: str, default: N, *, least: float, most: float = math.inf) -> N:
    """A whole number if `default` is one."""
    try:
        value = type(default)(os.environ.get(name, default))
    except ValueError:
        value = None
    if value is None or value == math.inf or not least <= value <= most:
        kind = "a whole number" if isinstance(default, int) else "a number"
        bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        refuse(name, f"must be {kind} {bounds}, not {os.environ[name]!r}")
    return value


def choice(name: str, default: str, *others: str) -> str:
    """In any letter case."""
    choices = {value.lower(): value for value in (default, *others)}
    given = os.environ.get(name, default)
    if given.lower() not in choices:
        refuse(name, f"must be one of {', '.join(choices.values())}, not {given!r}")
    return choices[given.lower()]


def address(name: str, default: str) -> str:
    url = os.environ.get(name, default)
    if _scheme(url) not in ("http", "https") or not urlsplit(url).hostname:
        refuse(name, f"must be an address such as https://headrace.example.com, not {url!r}")
    return url.rstrip("/")


def fernet_keys(name: str) -> list[str]:
    """Separated by commas, or on a line each as in keys/encryption."""
    keys = os.environ.get(name, "").replace(",", " ").split()
    for position, key in enumerate(keys, 1):
        try:
            Fernet(key)
        except ValueError:
            refuse(name, f"must hold Fernet keys, as in keys/encryption. Key {position} is none")
    return keys


def postgresql(name: str) -> dict[str, Any] | None:
    if not (url := os.environ.get(name)):
        return None
    # The URL may hold a password, so it is not repeated.
    if _scheme(url) not in ("postgres", "postgresql"):
        refuse(name, "must be like postgres://user:password@host/database, or unset for SQLite")
    if not find_spec("psycopg"):
        refuse(name, "needs the `postgres` extra: install Headrace as '.[postgres]'")
    return dict(env.db_url(name))


def _scheme(url: str) -> str:
    try:
        return urlsplit(url).scheme
    except ValueError:
        return ""


def refuse(name: str, reason: str) -> NoReturn:
    # Django would swallow ImproperlyConfigured here, and raise it later with a traceback.
    raise SystemExit(f"{name} {reason}.")
