"""Limits on variables that do not do what was meant."""

from collections.abc import Iterator

from django.conf import settings

from factory.access import variables
from factory.doctor.findings import Finding, advice, check, failed
from factory.models import Factory


@check("secrets", needs_tables=True)
def in_force() -> Iterator[Finding]:
    for sentence in variables.idle_limits():
        yield failed(sentence, "Correct the limit: the variable that it means is still open.")
    live = {each.name.lower() for each in Factory.objects.filter(sandbox=False)}
    for name in sorted(set().union(*settings.SECRET_LIMITS.values()) - live - {"*"}):
        yield advice(
            f"HEADRACE_LIMIT_SECRETS lists '{name}', which is no live factory.",
            "Correct the name, or take it out if the factory is gone.",
        )
