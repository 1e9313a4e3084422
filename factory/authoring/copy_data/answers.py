"""What is to be copied, to where, and how."""

from dataclasses import dataclass, field
from enum import StrEnum

from factory.connectors.databases.kinds import dialect_of
from factory.definitions.base import Json

BINARY, DELIMITED = "Binary", "DelimitedText"
# Of the formats that can be written.
EXTENSIONS = {
    DELIMITED: ".csv",
    "Parquet": ".parquet",
    "Json": ".json",
    "Avro": ".avro",
    "Orc": ".orc",
}


class Write(StrEnum):
    APPEND = "append"
    REPLACE = "replace"
    UPSERT = "upsert"


@dataclass(frozen=True)
class Table:
    schema: str
    name: str

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name


@dataclass(frozen=True)
class Files:
    """One file, or without a name those in a folder."""

    folder: str  # starts with the container, where the store has containers
    name: str = ""
    wildcard: str = ""
    recursive: bool = False

    def __str__(self) -> str:
        return f"{self.folder}/{self.name or self.wildcard}".lstrip("/")


@dataclass(frozen=True)
class End:
    """The source or the sink."""

    service: str
    service_type: str
    format: str = ""  # the type of a dataset of files
    options: Json = field(default_factory=dict)  # of the format, as the dataset has them
    skipped_lines: int = 0  # at the top of each delimited file that is read

    @property
    def dialect(self) -> str:
        """Empty unless it is a database."""
        return dialect_of(self.service_type) or ""


@dataclass(frozen=True)
class Item:
    source: Table | Files
    sink: Table | Files
    keys: tuple[str, ...] = ()
    date_column: str = ""
    sink_exists: bool = False  # known only of a table


@dataclass(frozen=True)
class Answers:
    name: str  # the pipeline's, which the other names begin with
    source: End
    sink: End
    items: tuple[Item, ...]
    write: Write = Write.APPEND  # to a table
    repeats: bool = False
    incremental: bool = False
    with_older: bool = True  # whether the first window also takes all that lies before it

    @property
    def upserts(self) -> bool:
        return bool(self.sink.dialect) and self.write is Write.UPSERT

    @property
    def depends_on_order(self) -> bool:
        """An old file still has its old rows, which must not be written after newer ones."""
        return self.incremental and self.upserts and not self.source.dialect
