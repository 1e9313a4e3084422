"""Web servers, REST services, function apps, vaults and Delta tables."""

from factory.definitions.shapes.catalog import DATASETS, FILE, SERVICES, WEB, Part
from factory.definitions.shapes.conditions import equals, within
from factory.definitions.shapes.connectors import tables
from factory.definitions.shapes.connectors.copying import TRANSLATOR, Sink, Source
from factory.definitions.shapes.connectors.formats import Located
from factory.definitions.shapes.connectors.storage import Principal, Service
from factory.definitions.shapes.shape import (
    Dynamic,
    Flag,
    LongText,
    Number,
    OneOf,
    Pairs,
    Secret,
    Shape,
    Text,
    Texts,
    ask,
)

_OAUTH = equals("authenticationType", "OAuth2ClientCredential")
_PRINCIPAL = equals("authenticationType", "AadServicePrincipal")


class Address(Shape):
    unlisted = "type folderPath fileName"
    relative_url: Text = ask("Relative URL")


class Request(Shape):
    request_method: OneOf = ask(choices="GET POST", default="GET", new="GET")
    request_body: LongText = ask(when=equals("requestMethod", "POST"))


class Download(Request):
    unlisted = "type maxConcurrentConnections disableMetricsCollection"
    additional_headers: LongText = ask(help="One on each line, as Name: value.")
    request_timeout: Text = ask(default="00:01:40", advanced=True)


class Site(Service):
    url: Text = ask("Base URL", required=True)
    authentication_type: OneOf = ask(
        choices="Anonymous Basic ClientCertificate", new="Anonymous", dynamic=False
    )
    user_name: Text = ask(when=equals("authenticationType", "Basic"))
    password: Secret = ask(when=equals("authenticationType", "Basic", "ClientCertificate"))
    auth_headers: Pairs = ask(advanced=True)
    enable_server_certificate_validation: Flag = ask(
        "Validate the server's certificate", default=True, advanced=True
    )


@SERVICES.add(
    "HttpServer",
    "HTTP",
    FILE,
    location=Part("HttpServerLocation", Address),
    reading=Part("HttpReadSettings", Download),
)
class HttpServer(Site):
    unlisted = "certThumbprint"
    embedded_cert_data: Secret = ask(
        "PFX, in Base64", when=equals("authenticationType", "ClientCertificate")
    )


class RestCall(Shape):
    additional_headers: Pairs = ask()
    http_request_timeout: Text = ask("Request timeout", default="00:01:40", advanced=True)
    request_interval: Text = ask(advanced=True)


class RestSource(Source, RestCall, Request):
    pagination_rules: Pairs = ask(help="Without any, Link headers are followed.")


class RestSink(Sink, RestCall):
    request_method: OneOf = ask(choices="POST PUT PATCH", default="POST", new="POST")
    write_batch_size: Number = ask(help="Rows in each request.")
    http_compression_type: OneOf = ask("Compression type", choices="none gzip", advanced=True)


@DATASETS.add(
    "RestResource",
    "REST resource",
    WEB,
    source=Part("RestSource", RestSource),
    sink=Part("RestSink", RestSink),
    translator=TRANSLATOR,
)
class RestResource(Shape):
    unlisted = "requestMethod requestBody additionalHeaders paginationRules"
    relative_url: Text = ask("Relative URL")


@SERVICES.add("RestService", "REST", WEB, dataset=Part("RestResource", RestResource))
class RestService(Site):
    unlisted = Principal.unlisted
    authentication_type: OneOf = ask(
        choices="Anonymous Basic OAuth2ClientCredential AadServicePrincipal ManagedServiceIdentity",
        new="Anonymous",
        dynamic=False,
    )
    token_endpoint: Text = ask(required=True, when=_OAUTH)
    client_id: Text = ask("Client ID", required=True, when=_OAUTH)
    client_secret: Secret = ask(required=True, when=_OAUTH)
    scope: Text = ask(when=_OAUTH)
    resource: Text = ask(when=_OAUTH)
    tenant: Text = ask(when=_PRINCIPAL)
    service_principal_id: Text = ask("Service principal ID", when=_PRINCIPAL)
    service_principal_key: Secret = ask(when=_PRINCIPAL)
    aad_resource_id: Text = ask(
        "Microsoft Entra resource",
        when=equals("authenticationType", "AadServicePrincipal", "ManagedServiceIdentity"),
    )


@SERVICES.add("AzureFunction", "Azure Function", WEB)
class FunctionApp(Service):
    unlisted = "authentication resourceId"
    function_app_url: Text = ask("Function app URL", required=True)
    function_key: Secret = ask()


@SERVICES.add("AzureKeyVault", "Azure Key Vault", WEB)
class KeyVault(Service):
    base_url: Text = ask("Base URL", placeholder="https://acme.vault.azure.net/", required=True)


class DeltaSource(Source):
    unlisted = "exportSettings storeSettings"
    query: LongText = ask(when=within("AzureDatabricksDeltaLakeDataset"))
    version_as_of: Number = ask("Version", advanced=True)
    timestamp_as_of: Text = ask("Timestamp", advanced=True)


class DeltaSink(Sink):
    unlisted = "importSettings storeSettings writeBehavior keyColumns"
    table_action_option: OneOf = ask(
        "Table action", choices="Append Overwrite OverwriteSchema Upsert", default="Append"
    )
    upsert_settings: tables.Upsert | Dynamic = ask(when=equals("tableActionOption", "Upsert"))
    pre_copy_script: LongText = ask("Pre-copy script", advanced=True)
    partition_option: OneOf = ask(choices="None PartitionByKey", advanced=True)
    partition_name_list: Texts = ask(
        "Partition columns", advanced=True, when=equals("partitionOption", "PartitionByKey")
    )


class DatabricksTable(Shape):
    database: Text = ask()
    table: Text = ask()


_DELTA, _POOL = (DeltaSource, DeltaSink), (tables.SqlSource, tables.WarehouseSink)

# These are not offered: Azure lacks the first, and Headrace the linked services of the others.
for _type, _side, _shape, (_source, _sink) in (
    ("Delta", "Delta", Located, _DELTA),
    ("AzureDatabricksDeltaLakeDataset", "AzureDatabricksDeltaLake", DatabricksTable, _DELTA),
    ("LakeHouseTable", "LakeHouseTable", tables.Table, _DELTA),
    ("SqlPoolTable", "SqlPool", tables.Table, _POOL),
):
    _from, _to = Part(f"{_side}Source", _source), Part(f"{_side}Sink", _sink)
    DATASETS.add(_type, _type, source=_from, sink=_to, translator=TRANSLATOR)(_shape)
