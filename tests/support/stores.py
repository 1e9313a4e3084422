"""Real storage servers on loopback: Azurite, moto's S3 and asyncssh's SFTP."""

import asyncio
import base64
import os
import shutil
import socket
import subprocess
import threading
from dataclasses import dataclass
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
    import asyncssh

    host_key, user_key = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))
    root = tmp_path_factory.mktemp("sftp")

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
            sftp_factory=lambda channel: asyncssh.SFTPServer(channel, chroot=bytes(root)),
            gss_host=None,
            config=None,
        )

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(listen())
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    yield Sftp(server.get_port(), root, host_key, user_key)
    loop.call_soon_threadsafe(server.close)
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()
