"""What a data activity needs that Headrace does not have, judged from definitions alone."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from factory.catalog.registry import NoConnector
from factory.connectors import registry
from factory.connectors.files import datasets
from factory.connectors.files.compression import SUFFIXES, codec_name
from factory.definitions.base import member

Finder = Callable[[str, str], Mapping[str, Any] | None]


def missing_for(reference: Any, find: Finder, *, parsed: bool = True) -> Iterator[str]:
    """`parsed` is false for an activity that never looks inside files."""
    name = member(reference, "referenceName")
    dataset = find("dataset", name) if isinstance(name, str) else None
    if dataset is None:
        return  # a missing definition has a warning of its own
    type_name, properties = str(member(dataset, "type")), member(dataset, "typeProperties") or {}
    file_format = datasets.format_name(type_name, properties)
    if file_format and parsed:
        if file_format.lower() != "binary" and not registry.formats.find(file_format):
            yield f"The dataset '{name}' is in {file_format} format, which Headrace does not have."
        codec = codec_name(type_name, properties)
        if codec.isalnum() and codec not in SUFFIXES:
            yield f"The dataset '{name}' uses {codec} compression, which Headrace does not have."
    service_name = member(dataset, "linkedServiceName", "referenceName")
    service = find("linkedService", service_name) if isinstance(service_name, str) else None
    kind = str(member(service, "type"))
    if service and not (registry.stores if file_format else registry.tables).find(kind):
        substitute = "a folder or a store" if file_format else "a database"
        yield NoConnector(service_name, kind, substitute)
