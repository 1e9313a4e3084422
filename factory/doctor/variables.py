"""Variables that weaken a server, or that do nothing because they are misspelt."""

import os
import re
from collections.abc import Iterator
from difflib import get_close_matches
from importlib.resources import files

from django.conf import settings

from factory.access import variables
from factory.doctor.findings import Finding, advice, check, ok

PREFIX = "HEADRACE_"


@check("settings", otherwise=ok("No risky switch is on."))
def risky() -> Iterator[Finding]:
    risks = {
        "DEBUG": "error pages can show secrets",
        "CUSTOM_COMMANDS": "every editor can run any command as Headrace's own user",
        "NOTEBOOKS_WITHOUT_ISOLATION": "notebooks may get all that Headrace's own user has",
    }
    for name, risk in risks.items():
        if getattr(settings, name):
            yield advice(f"{PREFIX}{name} is on, so {risk}.", "Unset it, unless you mean that.")
    if "*" in settings.ALLOWED_HOSTS:
        yield advice(
            "HEADRACE_ALLOWED_HOSTS has *, so the server answers to any name.", "List its names."
        )


@check("settings", otherwise=ok("No variable looks misspelt."))
def misspelt() -> Iterator[Finding]:
    """Only near misses: scripts and container platforms set names with our prefix too."""
    known = {name.removeprefix(PREFIX): name for name in _names_in_settings()}
    for name in sorted(os.environ.keys() - known.values()):
        if name.upper().startswith(PREFIX) and not name.startswith(variables.PREFIX):
            for meant in get_close_matches(name.upper().removeprefix(PREFIX), known, 1, 0.8):
                yield advice(f"Headrace does not read {name}.", f"Did you mean {known[meant]}?")


def _names_in_settings() -> set[str]:
    """From their text, since some are read only when another is set."""
    modules = [each for each in files("factory.settings").iterdir() if each.name.endswith(".py")]
    text = "".join(each.read_text() for each in modules)
    return set(re.findall(rf'"({PREFIX}[A-Z_]*[A-Z]|DATABASE_URL)"', text))
