"""The server's HEADRACE_SECRET_* variables, and the limits on who reads them."""

import os
from collections.abc import Iterator

from django.conf import settings

from factory.errors import Refused
from factory.models import Factory

PREFIX = "HEADRACE_SECRET_"


class MissingSecret(Refused):
    default_code = "SecretNotFound"


def is_withheld(factory: Factory, variable: str) -> bool:
    """Whether it is set, and limited to others. The limit that names it most closely decides.

    Any editor can make a sandbox under a name that is free, so only a live factory is listed.
    """
    patterns = [each for each in settings.SECRET_LIMITS if _matches(each, variable)]
    if not patterns or variable not in os.environ:
        return False
    closest = max(patterns, key=lambda each: (not each.endswith("*"), len(each)))
    listed = settings.SECRET_LIMITS[closest]
    is_listed = factory.name.lower() in listed and not (factory.sandbox or factory.deleted_at)
    return not (is_listed or "*" in listed)


def read(factory: Factory, variable: str) -> str:
    if variable not in os.environ:
        raise MissingSecret(f"The variable {variable} is not set where Headrace runs.")
    if is_withheld(factory, variable):
        raise MissingSecret(why_withheld(factory, variable), "SecretWithheld")
    return os.environ[variable]


def names() -> list[str]:
    return [each for each in os.environ if each.startswith(PREFIX)]


def why_withheld(factory: Factory, variable: str) -> str:
    """It does not say to whom: the reader may have no role there."""
    if factory.sandbox:
        return f"HEADRACE_LIMIT_SECRETS limits {variable}, so no sandbox can read it."
    return f"HEADRACE_LIMIT_SECRETS does not list this factory for {variable}."


def idle_limits() -> Iterator[str]:
    """A sentence on each limit that protects nothing, as a misspelt one does."""
    for pattern in settings.SECRET_LIMITS:
        if not any(_matches(pattern, each) for each in names()):
            yield f"HEADRACE_LIMIT_SECRETS names {pattern}, but no such variable is set."


def _matches(pattern: str, variable: str) -> bool:
    name = variable.upper()
    return name.startswith(pattern[:-1]) if pattern.endswith("*") else name == pattern
