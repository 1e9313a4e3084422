"""Compressed files and archives."""

import bz2
import gzip
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

from django.conf import settings

from factory.connectors import options
from factory.connectors.errors import ConnectorError, Unsupported
from factory.connectors.files.stores.base import CHUNK, join
from factory.connectors.resolve import Dataset
from factory.connectors.rows.workspace import Workspace

SUFFIXES = {
    "gzip": ".gz",
    "bzip2": ".bz2",
    "deflate": ".deflate",
    "zipdeflate": ".zip",
    "tar": ".tar",
    "targzip": ".tar.gz",
}
# RuntimeError is how zipfile asks for a password.
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile, tarfile.TarError)


def codec_name(dataset_type: str, properties: Any) -> str:
    """Empty where there is none. Parquet's codec is inside the file, and not ours."""
    written = options.text(properties, "compression", "type")
    if dataset_type.lower() != "parquet":
        written = written or options.text(properties, "compressionCodec")
    return "" if written.lower() == "none" else written.lower()


@dataclass(frozen=True)
class Compression:
    codec: str
    level: int

    @classmethod
    def of(cls, dataset: Dataset) -> Self | None:
        codec = codec_name(dataset.type, dataset.properties)
        if codec and codec not in SUFFIXES:
            raise Unsupported(f"Headrace has no '{codec}' codec, which '{dataset.name}' needs.")
        level = dataset.get("compressionLevel") or dataset.get("compression", "level")
        return cls(codec, 1 if str(level).lower() == "fastest" else 6) if codec else None

    @property
    def suffix(self) -> str:
        return SUFFIXES[self.codec]

    @property
    def is_archive(self) -> bool:
        return self.codec in ("zipdeflate", "tar", "targzip")

    def unpack(self, file: Path, origin: str, workspace: Workspace) -> Iterator[tuple[str, Path]]:
        """Each file inside, with its path there. A lone compressed file has an empty path."""
        room = settings.COPY_UNPACK_GB * 1024**3
        try:
            for name, chunks in self._members(file):
                unpacked = workspace.file()
                with unpacked.open("wb") as target:
                    for chunk in chunks:
                        room -= target.write(chunk)
                        if room < 0:
                            raise ConnectorError(
                                f"{origin} unpacks to more than {settings.COPY_UNPACK_GB:g} GB, "
                                "the limit that HEADRACE_COPY_UNPACK_GB sets."
                            )
                yield join(name), unpacked
        except _DAMAGE as error:
            message = f"Cannot unpack {origin} as {self.codec}: {error}"
            raise ConnectorError(message, "InvalidDataFormat") from error

    def pack(self, members: list[tuple[str, Path]], target: Path) -> None:
        """Only an archive takes more than one member."""
        if self.codec == "zipdeflate":
            with zipfile.ZipFile(
                target, "w", zipfile.ZIP_DEFLATED, compresslevel=self.level, strict_timestamps=False
            ) as archive:
                for name, file in members:
                    archive.write(file, name)
        elif self.is_archive:
            mode: Any = "w" if self.codec == "tar" else "w:gz"
            with tarfile.open(target, mode, dereference=True) as tar:
                for name, file in members:
                    tar.add(file, name)
        else:
            [(_, file)] = members
            with file.open("rb") as source, target.open("wb") as packed:
                self._compress(source, packed)

    def _compress(self, source: IO[bytes], target: IO[bytes]) -> None:
        if self.codec == "bzip2":
            with bz2.open(target, "wb") as packed:
                shutil.copyfileobj(source, packed, CHUNK)
            return
        compressor = zlib.compressobj(self.level, wbits=31 if self.codec == "gzip" else -15)
        target.writelines(map(compressor.compress, _chunks(source)))
        target.write(compressor.flush())

    def _members(self, file: Path) -> Iterator[tuple[str, Iterator[bytes]]]:
        if self.codec == "zipdeflate":
            with zipfile.ZipFile(file) as archive:
                for info in archive.infolist():
                    # Finder adds its own notes to the archives that it makes.
                    if not info.is_dir() and not info.filename.startswith("__MACOSX/"):
                        with archive.open(info) as member:
                            yield info.filename, _chunks(member)
        elif self.is_archive:
            with tarfile.open(file) as tar:
                for item in tar:
                    if item.isfile() and (content := tar.extractfile(item)):
                        yield item.name, _chunks(content)
        elif self.codec == "deflate":
            with file.open("rb") as raw:
                yield "", _inflated(raw)
        else:
            with gzip.open(file) if self.codec == "gzip" else bz2.open(file) as stream:
                yield "", _chunks(stream)


def _chunks(stream: Any) -> Iterator[bytes]:
    return iter(lambda: stream.read(CHUNK), b"")


def _inflated(stream: IO[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(-15)
    while not inflater.eof:
        packed = inflater.unconsumed_tail or stream.read(CHUNK)
        chunk = inflater.decompress(packed, CHUNK)
        if not (packed or chunk or inflater.eof):
            raise EOFError("the file ends too soon")
        yield chunk
