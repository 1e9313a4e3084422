"""Choosing the store for a linked service: its binding, else the sandbox, else its definition."""

from collections.abc import Callable
from contextlib import suppress

from factory.connectors import folders, options, registry, seal
from factory.connectors.errors import ConnectorError, Unsupported
from factory.connectors.files import datasets
from factory.connectors.files.selection import Wildcard
from factory.connectors.files.stores.base import Store
from factory.connectors.files.stores.local import LocalStore
from factory.connectors.resolve import Dataset, LinkedService, Resolver
from factory.definitions.base import Json, member
from factory.errors import Refused
from factory.expressions.foreseeing import is_unknown
from factory.models import Factory, key_of

# Settings that choose files in place of the dataset's own name.
_SEARCHES = ("prefix", "wildcardFolderPath", "wildcardFileName", "fileListPath")


def open_store(service: LinkedService, settings: Json | None = None) -> Store:
    """`settings` are the activity's `storeSettings`."""
    return _owned(service.factory, lambda: choose_store(service, settings or {}))


def open_dataset(dataset: Dataset, settings: Json | None = None, *, changes: bool = False) -> Store:
    """`changes` is true for an activity that writes or deletes the dataset's files."""
    return _owned(
        dataset.service.factory, lambda: store_of(dataset, settings or {}, changes=changes)
    )


def store_of(dataset: Dataset, settings: Json, *, changes: bool = False) -> Store:
    """Not yet connected."""
    store = choose_store(dataset.service, settings)
    if changes and isinstance(given := member(settings, "metadata"), list) and given:
        metadata = {options.text(each, "name"): options.text(each, "value") for each in given}
        if "$$LASTMODIFIED" in metadata.values():
            raise Unsupported("Headrace cannot put $$LASTMODIFIED into a file's metadata.")
        if not dataset.service.sandboxed:  # where no activity could read it
            store.choose_metadata(metadata)
    written = dataset.properties if datasets.is_legacy(dataset) else dataset.get("location")
    version = options.text(written, "version").strip()
    if not version or is_unknown(version):
        return store
    if changes or options.flag(settings, "deleteFilesAfterCompletion"):
        raise Unsupported(
            f"The dataset '{dataset.name}' names a version, which can be read but neither "
            "written nor deleted."
        )
    location = datasets.location_of(dataset, store)
    is_search = any(options.text(settings, key) for key in _SEARCHES)
    if is_search or not (location.name and Wildcard(location.path).is_literal):
        raise Unsupported(
            f"The dataset '{dataset.name}' names a version, so it must name one file, with no "
            "wildcard, prefix or list of files."
        )
    store.choose_version(version)
    return store


def _owned(factory: Factory, open_it: Callable[[], Store]) -> Store:
    folders.check_own(factory)
    store = open_it()
    store.connect()
    if isinstance(store, LocalStore):
        store.owner = factory
    return store


def choose_store(service: LinkedService, settings: Json) -> Store:
    """Not yet connected."""
    if service.binding is not None:
        bound = registry.store_schemes.find(_scheme(service, service.binding))
        if bound is None:
            raise ConnectorError(
                f"The linked service '{service.name}' holds files, but it is bound to something "
                "that is neither a folder nor a storage URL.",
                "InvalidBinding",
            )
        return bound.from_binding(service, service.binding, settings)
    connector = registry.stores.find(service.type)
    if service.sandboxed:
        connector = connector or LocalStore
        return connector.in_sandbox(service, settings) or LocalStore.sandbox(
            service.factory, connector.account(service) or service.name
        )
    if connector is None:
        raise Unsupported(
            f"Headrace cannot read or write files in the {service.type} linked service "
            f"'{service.name}'. Bind it to a folder or a storage URL, or mock the activity."
        )
    return connector.from_service(service, settings)


def _scheme(service: LinkedService, binding: str) -> str:
    if seal.AZURE_CONNECTION_STRING.search(binding):
        return "azure"
    scheme, found, _ = binding.partition("://")
    if scheme in ("http", "https") and service.type.lower().startswith("azure"):
        return "azure"  # an account's address, with or without a shared access signature
    return scheme if found else ""


def account_store(resolver: Resolver, account: str, or_else: str = "it cannot be watched") -> Store:
    """The store that a storage trigger's `scope`, or a notebook's path, means by an account."""
    if service := service_for(resolver, account):
        return open_store(service)
    if resolver.factory.sandbox:
        return _owned(resolver.factory, lambda: LocalStore.sandbox(resolver.factory, account))
    raise ConnectorError(
        f"No linked service names the storage account '{account}', so {or_else}. "
        "Add one, or bind a linked service of that name to a folder or a storage URL.",
        "InvalidReference",
    )


def account_is_local(resolver: Resolver, account: str) -> bool:
    """Whether `account_store` has no need of the network, told without touching it."""
    service = service_for(resolver, account)
    if service is None:
        return True
    if service.binding is not None:
        return registry.store_schemes.find(_scheme(service, service.binding)) is LocalStore
    return registry.stores.find(service.type) is LocalStore


def account_is_replaced(resolver: Resolver, account: str) -> bool:
    """Whether a sandbox's folder or a binding takes the account's place."""
    service = service_for(resolver, account)
    return resolver.factory.sandbox or (service is not None and service.binding is not None)


def service_for(resolver: Resolver, account: str) -> LinkedService | None:
    """One that is bound, or else outside a sandbox the first."""
    services = _services_of(resolver, account)
    bound = [service for service in services if service.binding is not None]
    return next(iter(bound if resolver.factory.sandbox else bound + services), None)


def _services_of(resolver: Resolver, account: str) -> list[LinkedService]:
    """Those of that account, then the one of that name."""
    by_account, by_name = [], []
    for definition in resolver.factory.definitions.filter(kind="linkedService").order_by("key"):
        connector = registry.stores.find(str(member(definition.properties, "type")))
        # One whose parameters have no defaults names no account.
        with suppress(Refused):
            if definition.key == key_of(account):
                by_name.append(resolver.linked_service(definition.name))
            elif connector:
                service = resolver.linked_service(definition.name)
                if key_of(connector.account(service) or "") == key_of(account):
                    by_account.append(service)
    return by_account + by_name
