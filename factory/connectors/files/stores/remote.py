"""What the stores on other machines share."""

import re
import tempfile
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from factory.connectors.errors import ConnectorError
from factory.connectors.files.stores.base import Store, join
from factory.connectors.http.guard import Reach
from factory.connectors.resolve import LinkedService
from factory.definitions.addresses import CREDENTIALS

CONNECT_SECONDS = 15
READ_SECONDS = 120
RETRIES = 2

_URL = re.compile(rf"\w+://(?:{CREDENTIALS.pattern})?([^/?]*)([^?]*)\??(.*)", re.DOTALL)


@dataclass(frozen=True)
class StorageUrl:
    user: str
    secret: str = field(repr=False)
    host: str
    path: str
    options: dict[str, str]

    @classmethod
    def parse(cls, url: str, service: LinkedService, *allowed: str) -> Self:
        match = _URL.fullmatch(url)
        assert match, "a scheme chose the store"
        user, secret, host, path = (unquote(part or "") for part in match.groups()[:4])
        service.resolver.secrets.update({secret} - {""})
        options = dict(parse_qsl(match[5].replace("+", "%2B")))
        if options.keys() - allowed:
            raise ConnectorError(
                f"The binding of '{service.name}' takes only these options: {', '.join(allowed)}.",
                "InvalidBinding",
            )
        return cls(user, secret, host, path, options)

    def address(self, usual_port: int) -> tuple[str, int]:
        host, _, port = self.host.rpartition(":")
        if not port.isdecimal():
            host, port = self.host, str(usual_port)
        return host.strip("[]"), int(port)


class RemoteStore(Store):
    """A store whose paths may all lie below a `root`, as when it is bound to a bucket."""

    root = ""

    @abstractmethod
    def download(self, path: str, file: Path) -> None: ...

    @abstractmethod
    def explain(self, error: Exception, path: str) -> ConnectorError | None:
        """The driver's error in our words, or None if it is not the driver's."""

    def fetch(self, path: str, spare: Path) -> Path:
        with self.explained(path):
            self.download(path, spare)
        return spare

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        with (
            tempfile.TemporaryDirectory() as folder,
            self.fetch(path, Path(folder, "download")).open("rb") as file,
        ):
            yield file

    @contextmanager
    def explained(self, path: str) -> Iterator[None]:
        try:
            yield
        except ConnectorError:
            raise
        except Exception as error:
            raise self.explain(error, path) or error from None

    def failure(self, path: str, reason: object) -> ConnectorError:
        first_line = str(reason).strip().partition("\n")[0] or type(reason).__name__
        return ConnectorError(f"Cannot use {self.describe(path)}: {first_line}")

    def absolute(self, path: str) -> str:
        join(path)
        return "/".join(part for part in (self.root, path) if part)

    def split(self, path: str) -> tuple[str, str]:
        """The container, and the name within it."""
        container, _, name = self.absolute(path).partition("/")
        return container, name

    def relative(self, container: str, name: str = "") -> str:
        return f"{container}/{name}".removeprefix(self.root).strip("/")


def host_and_port(endpoint: str) -> tuple[str, int]:
    try:
        parts = urlsplit(endpoint)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("it must start with https:// or http://")
        return parts.hostname, parts.port or 443
    except ValueError as error:
        raise ConnectorError(f"Cannot reach '{endpoint}': {error}.") from None


def check_address(endpoint: str) -> None:
    """Refuse what is no web address, and the addresses that hand out a machine's credentials."""
    try:
        Reach().addresses(*host_and_port(endpoint))
    except (OSError, ValueError) as error:
        raise ConnectorError(f"Cannot reach '{endpoint}': {error}.") from None
