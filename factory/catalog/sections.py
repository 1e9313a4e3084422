"""The sections of headrace.json: the catalog's own, then those of the higher apps."""

from factory.catalog import registry
from factory.catalog.bindings import BindingsSection
from factory.catalog.mocks import MocksSection


def sections() -> dict[str, registry.Section]:
    return {"bindings": BindingsSection(), "mocks": MocksSection(), **registry.sections}
