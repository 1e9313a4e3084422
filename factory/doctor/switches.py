"""Settings that weaken a server."""

from collections.abc import Iterator

from django.conf import settings

from factory.doctor.findings import Finding, advice, check, ok


@check("settings")
def risky() -> Iterator[Finding]:
    if settings.DEBUG:
        yield advice("HEADRACE_DEBUG is on, so error pages can show secrets.", "Unset it.")
    else:
        yield ok("No risky switch is on.")
