"""The linked services that hold files."""

from factory.definitions.shapes.catalog import FILE, SERVICES
from factory.definitions.shapes.conditions import equals, given, off, within, without
from factory.definitions.shapes.connectors.files import (
    BlobPath,
    BlobWriting,
    BucketPath,
    LakePath,
    PrefixReading,
    ServerWriting,
    store,
)
from factory.definitions.shapes.shape import Flag, Number, OneOf, Secret, Shape, Text, ask

_BLOBS = store("AzureBlobStorage", BlobPath, PrefixReading, BlobWriting)
_ACCOUNT = "DefaultEndpointsProtocol=https;AccountName=...;AccountKey=..."
_ADDRESSES = ("connectionString", "sasUri", "serviceEndpoint", "containerUri", "host")


class Service(Shape):
    unlisted = "encryptedCredential credential"


class Principal(Service):
    unlisted = """azureCloudType servicePrincipalCredentialType servicePrincipalCredential
        servicePrincipalEmbeddedCert servicePrincipalEmbeddedCertPassword"""
    service_principal_id: Text = ask("Service principal ID", advanced=True)
    service_principal_key: Secret = ask(advanced=True, when=given("servicePrincipalId"))
    tenant: Text = ask(advanced=True, when=given("servicePrincipalId"))


class Account(Service):
    connection_string: Secret = ask(placeholder=_ACCOUNT, when=without(*_ADDRESSES))
    account_key: Secret = ask(
        help="From Key Vault, if the connection string has none.",
        advanced=True,
        when=given("connectionString"),
    )
    sas_uri: Secret = ask("SAS URL", advanced=True, when=without(*_ADDRESSES))
    sas_token: Secret = ask("SAS token", advanced=True, when=given("sasUri"))
    service_endpoint: Text = ask(
        help="For a managed identity or a service principal.",
        advanced=True,
        when=without(*_ADDRESSES),
    )


@SERVICES.add("AzureBlobStorage", "Azure Blob Storage", FILE, **_BLOBS)
@SERVICES.add("AzureStorage", "Azure Storage", "", **_BLOBS)
class Blobs(Principal, Account):
    unlisted = "accountKind authenticationType containerUri"


@SERVICES.add(
    "AzureBlobFS",
    "Azure Data Lake Storage Gen2",
    FILE,
    **store("AzureBlobFS", LakePath, writing=BlobWriting),
)
class Lake(Principal):
    url: Text = ask("URL", placeholder="https://acme.dfs.core.windows.net", when=without("sasUri"))
    account_key: Secret = ask(when=without("sasUri", "servicePrincipalId"))
    sas_uri: Secret = ask("SAS URL", advanced=True, when=without("url"))
    sas_token: Secret = ask("SAS token", advanced=True, when=given("sasUri"))


@SERVICES.add(
    "AzureFileStorage", "Azure Files", FILE, **store("AzureFileStorage", reading=PrefixReading)
)
class Share(Account):
    unlisted = "host userId password"
    file_share: Text = ask(required=True, when=without("host"))
    snapshot: Text = ask(advanced=True)


@SERVICES.add("AmazonS3", "Amazon S3", FILE, **store("AmazonS3", BucketPath, PrefixReading))
@SERVICES.add(
    "AmazonS3Compatible",
    "Amazon S3 Compatible",
    FILE,
    **store("AmazonS3Compatible", BucketPath, PrefixReading),
)
@SERVICES.add(
    "GoogleCloudStorage",
    "Google Cloud Storage",
    FILE,
    **store("GoogleCloudStorage", BucketPath, PrefixReading),
)
class Buckets(Service):
    access_key_id: Text = ask("Access key ID", required=True)
    secret_access_key: Secret = ask(required=True)
    service_url: Text = ask("Service URL", placeholder="https://s3.example.com")
    force_path_style: Flag = ask(default=False, when=within("AmazonS3Compatible"))
    authentication_type: OneOf = ask(
        choices="AccessKey TemporarySecurityCredentials",
        default="AccessKey",
        advanced=True,
        when=within("AmazonS3"),
    )
    session_token: Secret = ask(
        advanced=True, when=equals("authenticationType", "TemporarySecurityCredentials")
    )


@SERVICES.add("FileServer", "File system", FILE, **store("FileServer"))
class FileServer(Service):
    unlisted = "userId password"
    host: Text = ask(
        "Folder",
        help="Starts with this factory's name, or is a full path that HEADRACE_LOCAL_ROOTS allows.",
        placeholder="sales/lake",
        required=True,
    )


@SERVICES.add("Sftp", "SFTP", FILE, **store("Sftp", writing=ServerWriting))
class Sftp(Service):
    unlisted = "privateKeyPath"
    host: Text = ask(required=True)
    port: Number = ask(default=22)
    skip_host_key_validation: Flag = ask(default=False, new=False)
    host_key_fingerprint: Text = ask(
        help="Test connection shows the server's.", when=off("skipHostKeyValidation")
    )
    authentication_type: OneOf = ask(
        choices="Basic SshPublicKey MultiFactor", default="Basic", new="Basic", dynamic=False
    )
    user_name: Text = ask(required=True)
    password: Secret = ask(when=equals("authenticationType", "", "Basic", "MultiFactor"))
    private_key_content: Secret = ask(
        "Private key, in Base64", when=equals("authenticationType", "SshPublicKey", "MultiFactor")
    )
    pass_phrase: Secret = ask(when=equals("authenticationType", "SshPublicKey", "MultiFactor"))


@SERVICES.add("FtpServer", "FTP", FILE, **store("FtpServer", writing=ServerWriting, settings="Ftp"))
class Ftp(Service):
    host: Text = ask(required=True)
    port: Number = ask(default=21)
    enable_ssl: Flag = ask("Enable SSL", default=True)
    enable_server_certificate_validation: Flag = ask(
        "Validate the server's certificate", default=True, when=equals("enableSsl", "", "true")
    )
    authentication_type: OneOf = ask(
        choices="Basic Anonymous", default="Basic", new="Basic", dynamic=False
    )
    user_name: Text = ask(required=True, when=equals("authenticationType", "", "Basic"))
    password: Secret = ask(when=equals("authenticationType", "", "Basic"))
