"""What `headrace doctor` finds lacking in the stores that storage triggers watch."""

from collections.abc import Iterator

from factory.catalog.readiness import Assessor
from factory.connectors.files.stores.connect import service_for
from factory.connectors.foresight import Lack
from factory.doctor import factories
from factory.doctor.findings import Finding, check, ok
from factory.models import Factory
from triggers.events.kind import BlobEventsKind


@check("factories", needs_tables=True, otherwise=ok("No trigger lacks a secret or extra."))
def stores() -> Iterator[Finding]:
    return factories.of_each(lambda factory: factories.to_mend(factory, _lacks(factory)))


def _lacks(factory: Factory) -> Iterator[tuple[str, Lack]]:
    assessor = Assessor.of(factory)
    for trigger in factory.triggers.filter(type=BlobEventsKind.type).order_by("key"):
        foresight = assessor.foresight()
        with foresight.noting():
            if service := service_for(foresight, trigger.plan):
                foresight.check_store(service)
        yield from ((f"the trigger {trigger}", lack) for lack in foresight.lacks)
