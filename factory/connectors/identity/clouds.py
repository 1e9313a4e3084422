"""Azure's clouds, and the hosts that each resource's tokens are meant for.

A host belongs here only if Microsoft answers there, whoever owns the account. Where a customer's
code does, as at azurewebsites.net or in Databricks, anyone could collect tokens.
"""

from dataclasses import dataclass
from enum import Enum

from factory.access.azure_hosts import matches, resource_key
from factory.connectors.errors import ConnectorError


class Audience(Enum):
    """A service whose resource depends on the cloud."""

    STORAGE = "storage"
    SQL = "sql"
    VAULT = "vault"


STORAGE, SQL, VAULT = Audience.STORAGE, Audience.SQL, Audience.VAULT


@dataclass(frozen=True)
class Cloud:
    name: str  # as `azureCloudType` has it
    authority: str
    core: str
    sql: str
    vault: str
    manager: str
    others: dict[str, tuple[str, ...]]
    # Here each server is a resource of its own.
    own_resources: tuple[str, ...] = ()

    def resource(self, audience: Audience) -> str:
        names = {STORAGE: "storage.azure.com", SQL: self.sql, VAULT: self.vault}
        return f"https://{names[audience]}"

    def hosts(self, resource: str) -> tuple[str, ...]:
        storage = tuple(f"*.{each}.{self.core}" for each in _STORAGE_SERVICES)
        own = {
            "storage.azure.com": storage,
            self.sql: (f"*.{self.sql}",),
            self.vault: (f"*.{self.vault}",),
            self.manager: (self.manager,),
            f"management.{self.core}": (self.manager, f"management.{self.core}"),
        }
        scheme, _, name = resource_key(resource).partition("://")
        if scheme != "https":
            return ()
        found = (*own.get(name, ()), *self.others.get(name, ()))
        is_own = any(matches(each, name) for each in (*storage, *self.own_resources))
        return found or ((name,) if is_own else ())


_STORAGE_SERVICES = ("blob", "dfs", "file", "queue", "table")

PUBLIC = Cloud(
    "AzurePublic",
    "login.microsoftonline.com",
    "core.windows.net",
    "database.windows.net",
    "vault.azure.net",
    "management.azure.com",
    {
        "*.asazure.windows.net": ("*.asazure.windows.net",),
        "analysis.windows.net/powerbi/api": ("api.powerbi.com", "api.fabric.microsoft.com"),
        "api.fabric.microsoft.com": ("api.fabric.microsoft.com",),
        "api.loganalytics.io": ("api.loganalytics.io", "api.loganalytics.azure.com"),
        "cognitiveservices.azure.com": ("*.cognitiveservices.azure.com", "*.openai.azure.com"),
        "database.windows.net": (
            "*.sql.azuresynapse.net",
            "*.database.fabric.microsoft.com",
            "*.datawarehouse.fabric.microsoft.com",
        ),
        "dev.azuresynapse.net": ("*.dev.azuresynapse.net",),
        "eventgrid.azure.net": ("*.eventgrid.azure.net",),
        "eventhubs.azure.net": ("*.servicebus.windows.net",),
        "graph.microsoft.com": ("graph.microsoft.com",),
        "monitor.azure.com": ("*.ingest.monitor.azure.com",),
        "purview.azure.net": ("*.purview.azure.com",),
        "servicebus.azure.net": ("*.servicebus.windows.net",),
        "storage.azure.com": (
            "*.blob.storage.azure.net",
            "*.dfs.storage.azure.net",
            "*.file.storage.azure.net",
            "onelake.blob.fabric.microsoft.com",
            "onelake.dfs.fabric.microsoft.com",
        ),
    },
    ("*.dynamics.com", "*.kusto.windows.net", "*.servicebus.windows.net"),
)
CLOUDS = (
    PUBLIC,
    Cloud(
        "AzureChina",
        "login.chinacloudapi.cn",
        "core.chinacloudapi.cn",
        "database.chinacloudapi.cn",
        "vault.azure.cn",
        "management.chinacloudapi.cn",
        {
            "database.chinacloudapi.cn": ("*.sql.azuresynapse.azure.cn",),
            "microsoftgraph.chinacloudapi.cn": ("microsoftgraph.chinacloudapi.cn",),
        },
    ),
    Cloud(
        "AzureUsGovernment",
        "login.microsoftonline.us",
        "core.usgovcloudapi.net",
        "database.usgovcloudapi.net",
        "vault.usgovcloudapi.net",
        "management.usgovcloudapi.net",
        {
            "database.usgovcloudapi.net": ("*.sql.azuresynapse.usgovcloudapi.net",),
            "graph.microsoft.us": ("graph.microsoft.us",),
        },
    ),
)


def named(name: str) -> Cloud:
    for cloud in CLOUDS:
        if cloud.name.lower() == name.strip().lower():
            return cloud
    known = ", ".join(cloud.name for cloud in CLOUDS)
    raise ConnectorError(
        f"'azureCloudType' must be one of {known}, not '{name}'.", "InvalidParameter"
    )


def serving(audience: Audience | str, host: str) -> Cloud | None:
    """The cloud in which `host` takes the audience's tokens."""
    for cloud in CLOUDS:
        resource = audience if isinstance(audience, str) else cloud.resource(audience)
        if any(matches(each, host) for each in cloud.hosts(resource)):
            return cloud
    return None


def is_vault(resource: str) -> bool:
    return any(resource_key(resource) == cloud.resource(VAULT) for cloud in CLOUDS)
