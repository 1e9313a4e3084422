"""`headrace doctor` looks for alerts that would have nowhere to go."""

from collections.abc import Iterator

from factory.doctor import factories
from factory.doctor.findings import Finding, advice, check, failed, ok
from factory.errors import Refused
from factory.models import Factory
from triggers.alerts import destinations


@check("factories", needs_tables=True, otherwise=ok("No alert rule lacks an address."))
def addresses() -> Iterator[Finding]:
    return factories.of_each(_unset)


def _unset(factory: Factory) -> Iterator[Finding]:
    for destination in factory.alert_destinations.exclude(rules=None):
        try:
            destinations.locate(destination)
        except Refused as refusal:
            # A sandbox is often a copy of a factory whose alerts it should not send.
            said = advice if factory.sandbox else failed
            yield said(f"'{factory}' cannot send alerts to '{destination}'.", refusal.message)
