import heapq
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

from factory.connectors import inspection
from factory.connectors.databases import listing
from factory.connectors.databases.names import Name
from factory.connectors.errors import PathNotFound, Unsupported
from factory.connectors.exploring.columns import columns_of
from factory.connectors.exploring.resolver import DraftResolver
from factory.connectors.files.stores import names
from factory.connectors.files.stores.base import Entry, join
from factory.connectors.files.stores.connect import open_store
from factory.connectors.resolve import Dataset, LinkedService
from factory.connectors.rows.base import Column
from factory.definitions import kinds
from factory.definitions.base import Json
from factory.definitions.siblings import Siblings
from factory.models import Factory

if TYPE_CHECKING:
    from factory.connectors.databases.session import Session

ENTRIES_SHOWN, ENTRIES_READ = 500, 10_000
Arguments = Mapping[str, Any] | None
# A linked service's name or document, or the document of a dataset that refers to it.
Service = str | Json


@dataclass(frozen=True)
class Listing:
    """Folders first, each kind by name. An entry's path starts with its container."""

    entries: list[Entry]
    more: bool

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)


class Explorer:
    """Changes nothing. Each failure is Refused, with its secrets masked.

    `siblings` have their secrets. A document may have masks for those of its namesake among them.
    `arguments` are values, for the parameters of the definition that is given.
    """

    def __init__(self, factory: Factory, siblings: Siblings) -> None:
        self.factory, self.siblings = factory, siblings

    def entries(
        self,
        linked_service: Service,
        folder: str,
        arguments: Arguments = None,
        containing: str = "",
    ) -> Listing:
        """The empty folder is the store itself."""
        folder = join(folder)
        with self._service(linked_service, arguments) as service:
            if not inspection.holds_files(service):
                raise Unsupported(f"The linked service '{service.name}' holds no files.")
            with open_store(service) as store:
                try:
                    read = list(islice(store.children(folder), ENTRIES_READ))
                except PathNotFound:
                    if folder or not service.sandboxed:
                        raise
                    read = []  # nothing has been put into the sandbox yet
        wanted = containing.casefold()
        found = [e for e in read if names.is_utf8(e.path) and wanted in e.name.casefold()]
        first = heapq.nsmallest(ENTRIES_SHOWN, found, lambda e: (not e.is_folder, e.name.lower()))
        return Listing(first, len(found) > len(first) or len(read) == ENTRIES_READ)

    def tables(self, linked_service: Service, arguments: Arguments = None) -> list[Name]:
        """Views too. The schema is empty where the database has none."""
        with self._session(linked_service, arguments) as session:
            return listing.tables(session)

    def procedures(
        self, linked_service: Service, arguments: Arguments = None
    ) -> list[listing.Procedure]:
        with self._session(linked_service, arguments) as session:
            return listing.procedures(session)

    def columns(
        self, dataset_document: Json, arguments: Arguments = None, source: Json | None = None
    ) -> list[Column]:
        """Raises PathNotFound for a file or table that is not there yet."""
        with self._dataset(dataset_document, arguments, source) as dataset:
            return columns_of(dataset, source or {})

    def preview(
        self, dataset_document: Json, arguments: Arguments = None, source: Json | None = None
    ) -> inspection.Preview:
        """`source` is an activity's, with values in place of its expressions."""
        with self._dataset(dataset_document, arguments, source) as dataset:
            return inspection.first_rows(dataset, source or {})

    def test(self, linked_service_document: Service, arguments: Arguments = None) -> str:
        with self._service(linked_service_document, arguments, inspection.TEST_SECONDS) as service:
            return inspection.connect(service)

    @contextmanager
    def _dataset(
        self, document: Json, arguments: Arguments, source: Json | None
    ) -> Iterator[Dataset]:
        resolver = DraftResolver(self.factory, self.siblings, [arguments, source])
        with inspection.guarded(resolver, inspection.PREVIEW_SECONDS):
            name = resolver.include(kinds.DATASET, document)
            yield resolver.dataset({"referenceName": name, "parameters": arguments})

    @contextmanager
    def _service(
        self, given: Service, arguments: Arguments, seconds: int = 0
    ) -> Iterator[LinkedService]:
        resolver = DraftResolver(self.factory, self.siblings, [arguments])
        with inspection.guarded(resolver, seconds or inspection.PREVIEW_SECONDS):
            yield resolver.service_of(given, arguments)

    @contextmanager
    def _session(self, given: Service, arguments: Arguments) -> Iterator["Session"]:
        from factory.connectors.databases.opening import connect, holds_tables

        with self._service(given, arguments) as service:
            if not holds_tables(service):
                raise Unsupported(f"The linked service '{service.name}' is not a database.")
            with connect(service) as session:
                yield session
