"""Where messages go. Callers must let only an admin set an address."""

from django.db import transaction

from factory.access import audit, variables
from factory.catalog import changes
from factory.connectors.http.guard import Reach
from factory.errors import Refused
from factory.models import Factory, key_of
from triggers.alerts.models import Destination


def named(factory: Factory, name: str) -> Destination:
    """A rule may name a destination before it has an address."""
    return factory.alert_destinations.get_or_create(key=key_of(name), defaults={"name": name})[0]


@transaction.atomic
def save(factory: Factory, name: str, address: str) -> Destination:
    from triggers.alerts.services import addresses

    plugin = addresses.read(address)
    if addresses.is_mail(plugin):
        addresses.check_mailboxes(address)
    service = addresses.label_of(plugin)
    changes.lock(factory)
    destination = named(factory, name)
    action = "changed" if destination.address else "created"
    destination.name, destination.address, destination.service = name, address, service
    destination.save()
    audit.record(action, f"alert destination {name}", factory=factory)
    return destination


@transaction.atomic
def delete(destination: Destination) -> None:
    changes.lock(destination.factory)
    if users := ", ".join(f"'{rule}'" for rule in destination.rules.all()):
        raise Refused(f"Take '{destination}' out of the rules that send to it first: {users}.")
    audit.record("deleted", f"alert destination {destination}", factory=destination.factory)
    destination.delete()


def locate(destination: Destination) -> tuple[str, Reach]:
    """Its address, and how far that may lead."""
    if destination.address:
        # An admin gave it for this very factory, so like a binding it leads out of a sandbox.
        return destination.address, Reach()
    if destination.in_environment:
        return variables.read(destination.factory, destination.variable), Reach()
    if destination.factory.sandbox:
        raise Refused(
            f"'{destination}' has no address, and a sandbox reads none from the server's "
            "variables. An admin can set one on the Alerts page."
        )
    raise Refused(
        f"'{destination}' has no address. An admin can set one on the Alerts page, or set "
        f"{destination.variable} where Headrace runs."
    )
