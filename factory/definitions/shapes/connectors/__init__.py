"""Each connector's linked service, and the datasets, sources and sinks that follow from it."""

from factory.definitions.shapes.connectors import databases, formats, others, storage

__all__ = ["databases", "formats", "others", "storage"]
