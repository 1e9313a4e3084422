"""SFTP servers. A server must prove itself with the host key that we were told to expect."""

import asyncio
import base64
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from factory.connectors import options, patience, registry
from factory.connectors.errors import ConnectorError, PathNotFound, Unsupported, driver
from factory.connectors.files.stores import names, remote
from factory.connectors.files.stores.base import CHUNK, DRAFT, Entry, Store, join
from factory.connectors.files.stores.server import ServerStore
from factory.connectors.resolve import LinkedService
from factory.definitions.base import Json

# The most that every server takes in one request, and how much is asked for at a time.
BLOCK, WINDOW = 32 * 1024, 4 * CHUNK


@dataclass(frozen=True)
class Login:
    host: str
    port: int
    user: str
    fingerprint: str | None  # None only where the definition turns the check off
    password: str = field(default="", repr=False)
    private_key: str = field(default="", repr=False)  # base64
    passphrase: str = field(default="", repr=False)


@registry.stores.register("Sftp")
@registry.store_schemes.register("sftp")
class SftpStore(ServerStore):
    def __init__(self, login: Login, root: str, settings: Json) -> None:
        super().__init__(root, settings)
        self.ssh = driver("asyncssh", "sftp")
        self.login = login
        self.in_order = options.flag(settings, "disableChunking")
        self.connection: Any = None
        self.offered_key: Any = None

    def foresee(self) -> None:
        if not (self.login.password or self.login.private_key):
            raise Unsupported("It has neither a password nor a private key to sign in with.")
        if self.login.fingerprint == "":
            raise Unsupported("It has no host key fingerprint. Test connection shows the server's.")

    def connect(self) -> None:
        self.loop = asyncio.new_event_loop()

    @classmethod
    def from_service(cls, service: LinkedService, settings: Json) -> Store:
        if service.get("privateKeyPath"):
            raise Unsupported(
                f"The linked service '{service.name}' names a key file, and definitions cannot "
                "read this machine's files. Give the key as privateKeyContent."
            )
        unchecked = options.flag(service.properties, "skipHostKeyValidation")
        login = Login(
            service.text("host"),
            options.number(service.properties, "port", default=22),
            service.text("userName"),
            None if unchecked else service.text("hostKeyFingerprint"),
            service.text("password"),
            service.text("privateKeyContent"),
            service.text("passPhrase"),
        )
        return cls(login, "", settings)

    @classmethod
    def from_binding(cls, service: LinkedService, url: str, settings: Json) -> Store:
        parts = remote.StorageUrl.parse(url, service, "fingerprint")
        host, port = parts.address(22)
        fingerprint = parts.options.get("fingerprint", "")
        login = Login(host, port, parts.user, fingerprint, parts.secret)
        return cls(login, join(parts.path), settings)

    def describe(self, path: str) -> str:
        return f"sftp://{self.login.host}:{self.login.port}/{self.absolute(path)}"

    def stat(self, path: str) -> Entry | None:
        with suppress(PathNotFound):
            return self.checked(_entry(path, self._call("stat", path)))
        return None

    def children(self, folder: str) -> Iterator[Entry]:
        items = self._call("readdir", folder)
        taken = {item.filename for item in items}
        for item in items:
            name = names.readable(item.filename, taken.__contains__)
            if name in (".", "..") or name.startswith(DRAFT):
                continue
            path = f"{folder}/{name}" if folder else name
            is_link = stat.S_ISLNK(item.attrs.permissions or 0)
            entry = self.stat(path) if is_link else self.checked(_entry(path, item.attrs))
            if entry and not (is_link and entry.is_folder):  # links to folders can loop
                yield entry

    def download(self, path: str, file: Path) -> None:
        """To the file's end, wherever that is: some servers say that every file is empty."""
        size = 0 if self.in_order else self._call("stat", path).size or 0
        with self._opened(path, "rb") as source, file.open("wb") as target:
            # Within its size, many blocks are asked for at once. Beyond it, one at a time.
            while data := self._wait(source.read(min(max(size - target.tell(), BLOCK), WINDOW))):
                target.write(data)
            if target.tell() < size:
                raise self.cut_short(path, target.tell(), size)

    def upload(self, file: Path, path: str) -> None:
        has_begun = False
        try:
            with (
                self.explained(path),
                file.open("rb") as source,
                self._opened(path, "wb") as target,
            ):
                has_begun = True
                while data := source.read(WINDOW):
                    self._wait(target.write(data))
        except ConnectorError:
            if has_begun:
                self.discard(path)
            raise

    def rename(self, path: str, new_path: str) -> None:
        with self.explained(new_path):
            old, new = self._remote(path), self._remote(new_path)
            try:
                self._wait(self._sftp.posix_rename(old, new))
            except self.ssh.SFTPOpUnsupported:
                self._wait(self._sftp.rename(old, new))

    def make_folders(self, path: str) -> None:
        self._call("makedirs", path, exist_ok=True)

    def remove_folder(self, path: str) -> None:
        self._call("rmdir", path)

    def delete(self, path: str) -> None:
        with suppress(PathNotFound):
            self._call("remove", path)

    def check(self) -> None:
        self._call("stat", "")

    def close(self) -> None:
        if self.connection:
            self.connection.abort()
            self.loop.run_until_complete(self.connection.wait_closed())
        self.loop.close()

    def explain(self, error: Exception, path: str) -> ConnectorError | None:
        if isinstance(error, self.ssh.SFTPNoSuchFile | self.ssh.SFTPNoSuchPath):
            return self.not_found(path)
        if isinstance(error, self.ssh.HostKeyNotVerifiable) and self.offered_key:
            problem = "is not the one expected" if self.login.fingerprint else "is not known"
            return ConnectorError(
                f"The host key of {self.login.host} {problem}. It offered "
                f"{self.offered_key.get_fingerprint()}. If the server's owner confirms that, set "
                "it as the linked service's hostKeyFingerprint, or the binding's fingerprint.",
                "SftpHostKeyNotTrusted",
            )
        known = isinstance(error, self.ssh.Error | OSError | ValueError | OverflowError)
        return self.failure(path, error) if known else None

    def _remote(self, path: str) -> str:
        return names.actual(f"/{self.absolute(path)}", self._exists)

    def _exists(self, remote_path: str) -> bool:
        sftp = self._sftp
        with suppress(self.ssh.SFTPError):  # a server may refuse any name that is not UTF-8
            return bool(self.loop.run_until_complete(sftp.lexists(remote_path)))
        return False

    def _call(self, method: str, path: str, *arguments: Any, **named: Any) -> Any:
        with self.explained(path):
            return self._wait(getattr(self._sftp, method)(self._remote(path), *arguments, **named))

    def _wait(self, answer: Any) -> Any:
        return self.loop.run_until_complete(asyncio.wait_for(answer, patience.limit()))

    @contextmanager
    def _opened(self, path: str, mode: str) -> Iterator[Any]:
        file = self._call("open", path, mode, block_size=BLOCK, max_requests=WINDOW // BLOCK)
        try:
            yield file
        finally:
            self._wait(file.close())

    @cached_property
    def _sftp(self) -> Any:
        return self._wait(self._connect())

    async def _connect(self) -> Any:
        login = self.login
        client = self.ssh.SSHClient()
        client.validate_host_public_key = self._trusts
        keys = [base64.b64decode(login.private_key)] if login.private_key else []
        self.connection = await self.ssh.connect(
            login.host,
            login.port,
            username=login.user,
            password=login.password or None,
            client_factory=lambda: client,
            # Nothing of this machine's: no known hosts, keys, agent, tickets or ~/.ssh/config.
            known_hosts=([], [], []),
            client_keys=[self.ssh.import_private_key(k, login.passphrase or None) for k in keys]
            or None,
            agent_path=None,
            gss_host=None,
            config=None,
            x509_trusted_certs=None,
            server_host_key_algs=_algorithms(login.fingerprint or ""),
            connect_timeout=patience.seconds(remote.CONNECT_SECONDS),
            keepalive_interval=remote.READ_SECONDS // 4,
        )
        return await self.connection.start_sftp_client(path_errors="surrogateescape")

    def _trusts(self, host: str, address: str, port: int, key: Any) -> bool:
        self.offered_key = key
        if self.login.fingerprint is None:
            return True
        sha256, md5 = (key.get_fingerprint(name).partition(":")[2] for name in ("sha256", "md5"))
        # As Studio has it, "ssh-rsa 2048 aa:bb:...", or as ssh-keygen prints it.
        words = self.login.fingerprint.replace("SHA256:", "").replace("MD5:", "").split()
        return any(word.rstrip("=") == sha256 or word.lower() == md5 for word in words)


def _algorithms(fingerprint: str) -> Any:
    """A server has several host keys: ask for the kind that the fingerprint names."""
    kind = fingerprint.strip().partition(" ")[0]
    if kind == "ssh-rsa":
        return ["rsa-sha2-512", "rsa-sha2-256", "ssh-rsa"]
    return [kind] if kind.startswith(("ssh-", "ecdsa-")) else "default"


def _entry(path: str, attributes: Any) -> Entry:
    size, seconds = attributes.size or 0, attributes.mtime or 0
    modified = datetime.fromtimestamp(seconds, UTC) if attributes.mtime is not None else None
    if stat.S_ISDIR(attributes.permissions or 0):
        return Entry(path, is_folder=True, modified=modified)
    return Entry(path, False, size, modified, f"{seconds:x}-{size:x}")
