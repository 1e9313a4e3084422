"""Real storage servers on loopback: Azurite, moto's S3, asyncssh's SFTP and pyftpdlib's FTP."""

import asyncio
import base64
import os
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from ipaddress import ip_address
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.product import free_port, wait_for

AZURITE = needs.ROOT / ".tools/node_modules/azurite/dist/src/blob/main.js"


@dataclass(frozen=True)
class Azurite:
    endpoint: str
    account = "headrace"
    key = base64.b64encode(b"a key for tests, with ???>>> in it").decode()

    @property
    def connection_string(self):
        return f"AccountName={self.account};AccountKey={self.key};BlobEndpoint={self.endpoint}"

    @property
    def linked_service(self):
        return {"type": "AzureBlobStorage", "connectionString": self.connection_string}

    def client(self):
        from azure.storage.blob import BlobServiceClient

        credential = {"account_name": self.account, "account_key": self.key}
        return BlobServiceClient(self.endpoint, credential, api_version="2025-01-05")

    def create(self, container):
        self.client().create_container(container)


@dataclass(frozen=True)
class S3:
    endpoint: str
    key_id = "headrace"
    secret = "a/secret+for/tests"

    @property
    def linked_service(self):
        keys = {"accessKeyId": self.key_id, "secretAccessKey": self.secret}
        return {"type": "AmazonS3", "serviceUrl": self.endpoint, **keys}

    def client(self):
        import boto3

        keys = {"aws_access_key_id": self.key_id, "aws_secret_access_key": self.secret}
        return boto3.client("s3", endpoint_url=self.endpoint, region_name="us-east-1", **keys)

    def create(self, container):
        self.client().create_bucket(Bucket=container)


@dataclass(frozen=True)
class Sftp:
    port: int
    root: Path
    host_key: object
    user_key: object
    user = "supplier"
    password = "a-password-for-tests"

    @property
    def linked_service(self):
        return {
            "type": "Sftp",
            "host": "127.0.0.1",
            "port": self.port,
            "userName": self.user,
            "password": {"type": "SecureString", "value": self.password},
            "hostKeyFingerprint": self.host_key.get_fingerprint(),
        }

    def create(self, container):
        (self.root / container).mkdir()


@dataclass(frozen=True)
class Ftp:
    port: int
    root: Path
    certificate: Path | None
    user = "supplier"
    password = "a-pässword for:tests"

    @property
    def linked_service(self):
        return {
            "type": "FtpServer",
            "host": "127.0.0.1",
            "port": self.port,
            "authenticationType": "Basic",
            "userName": self.user,
            "password": {"type": "SecureString", "value": self.password},
            "enableSsl": self.certificate is not None,
            "enableServerCertificateValidation": False,
        }

    def create(self, container):
        (self.root / container).mkdir()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def closed_port():
    """A port that the test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(scope="session")
def azurite(tmp_path_factory):
    if not (AZURITE.exists() and shutil.which("node")):
        needs.missing("Azurite is not installed: run .ci/stores")
    port = free_port()
    options = ["--blobHost", "127.0.0.1", "--blobPort", str(port), "--inMemoryPersistence"]
    with subprocess.Popen(
        ["node", AZURITE, *options, "--disableTelemetry", "--silent"],
        cwd=tmp_path_factory.mktemp("azurite"),
        env={**os.environ, "AZURITE_ACCOUNTS": f"{Azurite.account}:{Azurite.key}"},
        stdout=subprocess.DEVNULL,
    ) as server:
        try:
            wait_for(lambda: _listens(port) or server.poll() is not None)
            assert server.poll() is None, "Azurite did not start"
            yield Azurite(f"http://127.0.0.1:{port}/{Azurite.account}")
        finally:
            server.kill()


@pytest.fixture(scope="session")
def s3():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    server.start()
    yield S3(f"http://127.0.0.1:{port}")
    server.stop()


@pytest.fixture(scope="session")
def sftp(tmp_path_factory):
    with sftp_server(tmp_path_factory.mktemp("sftp")) as server:
        yield server


@contextmanager
def sftp_server(root, **methods):
    """`methods` replace those of asyncssh's SFTPServer."""
    import asyncssh

    host_key, user_key = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))
    files = type("Files", (asyncssh.SFTPServer,), methods)

    class Server(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def validate_password(self, username, password):
            return (username, password) == (Sftp.user, Sftp.password)

    async def listen():
        return await asyncssh.listen(
            "127.0.0.1",
            0,
            server_factory=Server,
            server_host_keys=[host_key],
            authorized_client_keys=asyncssh.import_authorized_keys(
                user_key.export_public_key().decode()
            ),
            sftp_factory=lambda channel: files(channel, chroot=bytes(root)),
            gss_host=None,
            config=None,
        )

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(listen())
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield Sftp(server.get_port(), root, host_key, user_key)
    finally:
        loop.call_soon_threadsafe(server.close)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@pytest.fixture(scope="session")
def ftps(tmp_path_factory):
    certificate = self_signed(tmp_path_factory.mktemp("certificate") / "server.pem")
    with ftp_server(tmp_path_factory.mktemp("ftps"), certificate) as server:
        yield server


@pytest.fixture(scope="session")
def old_ftp(tmp_path_factory):
    """Like vsftpd and IIS, it has no MLSD."""
    with ftp_server(tmp_path_factory.mktemp("ftp"), without=["MLSD", "MLST"]) as server:
        yield server


@contextmanager
def ftp_server(root, certificate=None, without=(), **members):
    """`without` are commands that it lacks. `members` replace those of pyftpdlib's handler."""
    from pyftpdlib.authorizers import DummyAuthorizer
    from pyftpdlib.handlers import FTPHandler, TLS_FTPHandler
    from pyftpdlib.ioloop import IOLoop
    from pyftpdlib.servers import FTPServer

    users = DummyAuthorizer()
    users.add_user(Ftp.user, Ftp.password, str(root), perm="elradfmw")
    users.add_anonymous(str(root))
    base = TLS_FTPHandler if certificate else FTPHandler
    if certificate:
        members |= {"certfile": str(certificate), "tls_control_required": True}
        members |= {"tls_data_required": True}
    commands = {name: each for name, each in base.proto_cmds.items() if name not in without}
    members |= {"authorizer": users, "proto_cmds": commands, "auth_failed_timeout": 0}
    members.setdefault("abstracted_fs", ftp_files())
    server = FTPServer(("127.0.0.1", 0), type("Handler", (base,), members), IOLoop())
    stop = threading.Event()

    def serve():
        while not stop.is_set():
            server.ioloop.loop(0.01, blocking=False)
        server.close_all()

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    try:
        yield Ftp(server.address[1], root, certificate)
    finally:
        stop.set()
        thread.join()


def ftp_files(**methods):
    from pyftpdlib.filesystems import AbstractedFS

    def chdir(self, path):
        """pyftpdlib's own would move the whole process, tests and all."""
        list(Path(path).iterdir())
        self.cwd = self.fs2ftp(path)

    return type("Files", (AbstractedFS,), {"chdir": chdir, **methods})


def self_signed(file, key=None):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, name = (
        key or ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=tests"),
    )
    years = (datetime(year, 1, 1, tzinfo=UTC) for year in (2020, 2099))
    hosts = x509.SubjectAlternativeName(
        [x509.IPAddress(ip_address("127.0.0.1")), x509.DNSName("localhost")]
    )
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, *years)
        .add_extension(hosts, critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    file.write_bytes(private + certificate.public_bytes(pem))
    return file
