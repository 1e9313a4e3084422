"""FTP servers, in passive mode, with explicit TLS or none. Paths start where the user signs in."""

import ftplib
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import certifi

from factory.connectors import options, patience, registry
from factory.connectors.errors import ConnectorError, PathNotFound, Unsupported
from factory.connectors.files.stores import names, remote
from factory.connectors.files.stores.base import CHUNK, DRAFT, Entry, Store, join
from factory.connectors.files.stores.server import ServerStore
from factory.connectors.http.guard import Reach
from factory.connectors.resolve import LinkedService
from factory.definitions.base import Json

VALIDATION = "enableServerCertificateValidation"
# It carries any bytes, so that a name which is not UTF-8 does not spoil a listing.
WIRE = "latin-1"
_NOT_IMPLEMENTED = ("500", "502", "504")


@dataclass(frozen=True)
class Login:
    host: str
    port: int
    is_encrypted: bool
    validates: bool
    user: str = ""  # empty for anonymous
    password: str = field(default="", repr=False)


class _Encrypted(ftplib.FTP_TLS):
    def ntransfercmd(
        self, cmd: str, rest: int | str | None = None
    ) -> tuple[socket.socket, int | None]:
        """Servers such as vsftpd want a transfer to resume the first connection's TLS session."""
        plain, size = ftplib.FTP.ntransfercmd(self, cmd, rest)
        assert isinstance(self.sock, ssl.SSLSocket)
        session = self.sock.session
        return self.context.wrap_socket(plain, server_hostname=self.host, session=session), size


@registry.stores.register("FtpServer")
@registry.store_schemes.register("ftp", "ftps")
class FtpStore(ServerStore):
    def __init__(self, login: Login, root: str, settings: Json) -> None:
        super().__init__(root, settings)
        self.login = login
        self.is_binary = options.flag(settings, "useBinaryTransfer", default=True)
        # A transfer's end looks the same as a broken connection, so a size is always worth having.
        # Only text may rightly come out shorter.
        self.trusts_size = self.is_binary or not options.flag(settings, "disableChunking")
        self.connection: ftplib.FTP | None = None
        self.home = ""

    @classmethod
    def from_service(cls, service: LinkedService, settings: Json) -> Store:
        ways = ("Basic", "Anonymous")
        way = options.choice(service.properties, "authenticationType", among=ways)
        user = service.text("userName") if way == "Basic" else ""
        password = service.text("password") if user else ""
        is_chosen = bool(user or service.get("authenticationType"))
        if way == "Basic" and is_chosen and not password:
            raise Unsupported(
                f"The linked service '{service.name}' needs userName and password, or "
                "authenticationType Anonymous. Headrace cannot read an encryptedCredential."
            )
        login = Login(
            service.text("host").strip().removeprefix("ftp://").rstrip("/"),
            options.number(service.properties, "port", default=21),
            options.flag(service.properties, "enableSsl", default=True),
            options.flag(service.properties, VALIDATION, default=True),
            user,
            password,
        )
        if not login.host:
            raise ConnectorError(f"The linked service '{service.name}' does not name a host.")
        return cls(login, "", settings)

    @classmethod
    def from_binding(cls, service: LinkedService, url: str, settings: Json) -> Store:
        parts = remote.StorageUrl.parse(url, service, VALIDATION)
        host, port = parts.address(21)
        validates = options.flag(parts.options, VALIDATION, default=True)
        is_encrypted = url.lower().startswith("ftps:")
        login = Login(host, port, is_encrypted, validates, parts.user, parts.secret)
        return cls(login, join(parts.path), settings)

    def describe(self, path: str) -> str:
        return f"ftp://{self.login.host}:{self.login.port}/{self.absolute(path)}"

    def stat(self, path: str) -> Entry | None:
        with self._session(path) as ftp:
            name = self._remote(ftp, path)
            if _enter(ftp, name):
                return Entry(path, is_folder=True)
            size, modified = _size(ftp, name), _time(_ask(ftp, f"MDTM {name}"))
        if size is not None and modified:
            return _file(path, size, modified)
        # One refusal stands for missing, forbidden and not implemented. A listing tells which.
        with suppress(PathNotFound):
            same = self._list(path.rpartition("/")[0], only=path) if path else []
            return next(map(self.checked, same), None)
        return None

    def children(self, folder: str) -> Iterator[Entry]:
        return map(self.checked, self._list(folder))

    def download(self, path: str, file: Path) -> None:
        try:
            with self._session(path) as ftp, file.open("wb") as target:
                name = self._remote(ftp, path)
                size = _size(ftp, name) if self.trusts_size else None
                ftp.voidcmd("TYPE I" if self.is_binary else "TYPE A")
                with ftp.transfercmd(f"RETR {name}") as stream:
                    while data := stream.recv(CHUNK):
                        target.write(data)
                    if isinstance(stream, ssl.SSLSocket):
                        with suppress(OSError):  # many a server just hangs up
                            stream.unwrap()
                ftp.voidresp()
        except ConnectorError:
            if self.connection and self.stat(path) is None:
                raise self.not_found(path) from None
            raise
        if size and (arrived := file.stat().st_size) < size:
            raise self.cut_short(path, arrived, size)

    def upload(self, file: Path, path: str) -> None:
        size = file.stat().st_size
        with file.open("rb") as source:
            try:
                with self._session(path) as ftp:
                    name = self._remote(ftp, path)
                    ftp.storbinary(f"STOR {name}", source, CHUNK)
                    arrived = _size(ftp, name)
                if arrived is not None and arrived < size:
                    raise self.cut_short(path, arrived, size)
            except ConnectorError:
                if source.tell():
                    self.discard(path)
                raise

    def rename(self, path: str, new_path: str) -> None:
        with self._session(new_path) as ftp:
            ftp.rename(self._remote(ftp, path), self._remote(ftp, new_path))

    def make_folders(self, path: str) -> None:
        with self._session(path) as ftp:
            name = self.home
            for step in self._remote(ftp, path).removeprefix(self.home).split("/")[1:]:
                name += f"/{step}"
                if not _enter(ftp, name):
                    try:
                        ftp.mkd(name)
                    except ftplib.error_perm:
                        if not _enter(ftp, name):  # another Copy may have made it
                            raise

    def remove_folder(self, path: str) -> None:
        with self._session(path) as ftp:
            name = self._remote(ftp, path)
            ftp.cwd(self.home or "/")
            ftp.rmd(name)

    def delete(self, path: str) -> None:
        try:
            with self._session(path) as ftp:
                ftp.delete(self._remote(ftp, path))
        except ConnectorError:
            if self.stat(path):
                raise

    def check(self) -> None:
        """With a listing, since a firewall may let only the first connection through."""
        self._list("", only="")

    def close(self) -> None:
        if self.connection:
            self.connection.close()
            self.connection = None

    def explain(self, error: Exception, path: str) -> ConnectorError | None:
        if isinstance(error, ssl.SSLCertVerificationError):
            return ConnectorError(
                f"The certificate of {self.login.host} is not trusted: {error.verify_message}. "
                f"Have this machine trust it, or set {VALIDATION} to false.",
                "FtpCertificateNotTrusted",
            )
        if isinstance(error, EOFError):
            return self.failure(path, "the server closed the connection.")
        known = isinstance(error, ftplib.Error | OSError | ValueError | OverflowError)
        return self.failure(path, error) if known else None

    def _list(self, folder: str, only: str | None = None) -> list[Entry]:
        with self._session(folder) as ftp:
            # From within, as servers take a listing's argument for a pattern or an option.
            if _enter(ftp, self._remote(ftp, folder)):
                return list(_entries(ftp, folder, only))
        if self.stat(folder):
            raise self.failure(folder, "it is not a folder that this user may enter.")
        raise self.not_found(folder)

    def _remote(self, ftp: ftplib.FTP, path: str) -> str:
        def exists(each: str) -> bool:
            name = f"{self.home}/{_encoded(each)}"
            return _size(ftp, name) is not None or _enter(ftp, name)

        actual = names.actual(self.absolute(path), exists)
        return f"{self.home}/{_encoded(actual)}" if actual else self.home or "/"

    @contextmanager
    def _session(self, path: str) -> Iterator[ftplib.FTP]:
        with self.explained(path):
            if self.connection:
                try:
                    self.connection.voidcmd("NOOP")
                except ftplib.all_errors:  # servers hang up while a Copy is busy with rows
                    self.close()
            ftp = self.connection = self.connection or self._connect()
            try:
                yield ftp
            except BaseException as error:
                # After anything but a refusal, an answer may still be on its way.
                if not isinstance(error, ftplib.error_perm):
                    self.close()
                raise

    def _connect(self) -> ftplib.FTP:
        login = self.login
        if set("\r\n") & set(login.user + login.password):
            raise self.failure("", "the user name or password holds a line break.")
        ftp = (
            _Encrypted(context=_context(login.validates), encoding=WIRE)
            if login.is_encrypted
            else ftplib.FTP(encoding=WIRE)
        )
        try:
            self._dial(ftp)
            if isinstance(ftp, _Encrypted):
                try:
                    ftp.auth()
                except ftplib.error_perm:
                    advice = "To do without, set enableSsl to false, or bind to ftp://."
                    raise self.failure("", f"the server offers no TLS. {advice}") from None
            ftp.login(_encoded(login.user), _encoded(login.password))
            if isinstance(ftp, _Encrypted):
                ftp.prot_p()
            _ask(ftp, "OPTS UTF8 ON")
            self.home = ftp.pwd().rstrip("/")
        except BaseException:
            ftp.close()
            raise
        return ftp

    def _dial(self, ftp: ftplib.FTP) -> None:
        host, port = self.login.host, self.login.port
        *others, last = Reach().addresses(host, port)
        seconds = patience.seconds(remote.CONNECT_SECONDS)
        for address in others:
            with suppress(OSError):
                ftp.connect(address, port, seconds)
                break
        else:
            ftp.connect(last, port, seconds)
        assert ftp.sock
        ftp.host, ftp.timeout = host, patience.seconds(remote.READ_SECONDS)
        ftp.sock.settimeout(ftp.timeout)


def _context(validates: bool) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if validates:
        context.load_verify_locations(certifi.where())
    else:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _entries(ftp: ftplib.FTP, folder: str, only: str | None) -> Iterator[Entry]:
    """Those of the current folder."""
    here, listed = ftp.pwd().rstrip("/"), _listing(ftp)
    taken = set(map(_decoded, listed))
    for written, facts in listed.items():
        name = names.readable(_decoded(written), taken.__contains__)
        path, kind = f"{folder}/{name}" if folder else name, facts.get("type", "").lower()
        if kind in ("cdir", "pdir") or name in ("", ".", ".."):
            continue
        if name.startswith(DRAFT) if only is None else path != only:
            continue
        full = f"{here}/{written}"
        if kind == "dir":
            yield Entry(path, is_folder=True, modified=_time(facts.get("modify", "")))
        elif kind == "file" and facts.get("size", "").isdecimal() and "modify" in facts:
            yield _file(path, int(facts["size"]), _time(facts["modify"]))
        elif not _enter(ftp, full):
            # It may be a folder that is closed to us. Reading it then fails, as it should.
            yield _file(path, _size(ftp, full) or 0, _time(_ask(ftp, f"MDTM {full}")))
        elif ftp.pwd() == full:  # links to folders can loop
            yield Entry(path, is_folder=True)


def _listing(ftp: ftplib.FTP) -> dict[str, dict[str, str]]:
    """Names, with their facts if the server has MLSD. LIST's sizes and times cannot be trusted."""
    try:
        return dict(ftp.mlsd())
    except ftplib.error_perm as error:
        if not str(error).startswith(_NOT_IMPLEMENTED):
            raise
    try:
        return {name.rstrip("/").rpartition("/")[2]: {} for name in ftp.nlst()}
    except (ftplib.error_perm, ftplib.error_temp) as error:
        if "no files" not in str(error).lower():  # how some say that a folder is empty
            raise
    return {}


def _ask(ftp: ftplib.FTP, command: str) -> str:
    """The answer without its code. Empty for a refusal."""
    with suppress(ftplib.error_perm):
        return ftp.sendcmd(command)[4:].strip()
    return ""


def _enter(ftp: ftplib.FTP, name: str) -> bool:
    with suppress(ftplib.error_perm):
        return bool(ftp.cwd(name))
    return False


def _size(ftp: ftplib.FTP, name: str) -> int | None:
    ftp.voidcmd("TYPE I")  # a listing leaves the mode as text, in which servers give no size
    digits = _ask(ftp, f"SIZE {name}")
    return int(digits) if digits.isdecimal() else None


def _time(written: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.strptime(written[:14], "%Y%m%d%H%M%S").replace(tzinfo=UTC)
    return None


def _file(path: str, size: int, modified: datetime | None) -> Entry:
    seconds = int(modified.timestamp()) if modified else 0
    return Entry(path, False, size, modified, f"{seconds:x}-{size:x}")


def _encoded(text: str) -> str:
    return text.encode("utf-8", "surrogateescape").decode(WIRE)


def _decoded(text: str) -> str:
    return text.encode(WIRE).decode("utf-8", "surrogateescape")
