"""The linked services that are databases."""

from collections.abc import Callable

from factory.definitions.shapes.catalog import DATABASE, DATASETS, SERVICES, Model, Part
from factory.definitions.shapes.conditions import both, equals, given, within, without
from factory.definitions.shapes.connectors import tables as t
from factory.definitions.shapes.connectors.copying import TRANSLATOR
from factory.definitions.shapes.connectors.storage import Principal, Service
from factory.definitions.shapes.shape import Flag, Number, OneOf, Secret, Text, ask

_SQL = t.Table, t.SqlSource, t.SqlSink
_POSTGRES = t.Table, t.QuerySource, t.UpsertSink
_MYSQL = t.NamedTable, t.QuerySource, t.UpsertSink
_ORACLE = t.Table, t.OracleSource, t.TableSink
_PLAIN = t.Table, t.QuerySource, t.TableSink
_APART = without("connectionString")
_LOGIN = equals("authenticationType", "", "SQL")


def database(
    name: str,
    label: str,
    shapes: tuple[Model, Model, Model],
    *,
    dataset: str = "",
    sides: str = "",
    group: str = DATABASE,
) -> Callable[[Model], Model]:
    """`shapes` are its dataset's, source's and sink's, whose types start with `name` by default."""
    table, source, sink = shapes
    dataset, sides = dataset or f"{name}Table", sides or name
    parts = {"source": Part(f"{sides}Source", source), "sink": Part(f"{sides}Sink", sink)}
    DATASETS.add(dataset, f"{label} table", DATABASE, translator=TRANSLATOR, **parts)(table)
    return SERVICES.add(name, label, group, dataset=Part(dataset, table))


class Database(Service):
    unlisted = "user userId uid pwd host sid serviceName schema"  # which Headrace reads too
    connection_string: Text = ask(when=given("connectionString"))


class SqlLogin(Database):
    unlisted = """hostNameInCertificate applicationIntent connectTimeout connectRetryCount
        connectRetryInterval loadBalanceTimeout commandTimeout integratedSecurity failoverPartner
        maxPoolSize minPoolSize multipleActiveResultSets multiSubnetFailover packetSize pooling
        alwaysEncryptedSettings"""
    server: Text = ask("Server name", required=True, when=_APART)
    database: Text = ask("Database name", required=True, when=_APART)
    authentication_type: OneOf = ask(choices="SQL", new="SQL", dynamic=False, when=_APART)
    user_name: Text = ask(when=both(_APART, _LOGIN))
    password: Secret = ask(when=_LOGIN)
    encrypt: OneOf = ask(
        choices="mandatory optional strict", default="mandatory", advanced=True, when=_APART
    )
    trust_server_certificate: Flag = ask(default=False, advanced=True, when=_APART)


@database("SqlServer", "SQL Server", _SQL)
@database("AmazonRdsForSqlServer", "Amazon RDS for SQL Server", _SQL)
class SqlServer(SqlLogin):
    pass


@database("AzureSqlDatabase", "Azure SQL Database", _SQL, dataset="AzureSqlTable", sides="AzureSql")
@database("AzureSqlMI", "Azure SQL Managed Instance", _SQL, sides="SqlMI")
@database(
    "AzureSqlDW", "Azure Synapse Analytics", (t.Table, t.SqlSource, t.WarehouseSink), sides="SqlDW"
)
class AzureSql(SqlLogin):
    unlisted = f"{Principal.unlisted} servicePrincipalKey"
    authentication_type: OneOf = ask(
        choices="SQL SystemAssignedManagedIdentity ServicePrincipal",
        new="SQL",
        dynamic=False,
        when=_APART,
    )
    tenant: Text = ask(when=equals("authenticationType", "ServicePrincipal"))
    service_principal_id: Text = ask(
        "Service principal ID", when=equals("authenticationType", "ServicePrincipal")
    )
    service_principal_credential: Secret = ask(
        "Service principal key", when=equals("authenticationType", "ServicePrincipal")
    )


class Server(Database):
    server: Text = ask("Server name", required=True, when=_APART)
    port: Number = ask(when=_APART)
    database: Text = ask("Database name", required=True, when=_APART)
    username: Text = ask("User name", required=True, when=_APART)
    password: Secret = ask()


@database("PostgreSqlV2", "PostgreSQL", _POSTGRES)
@database("PostgreSql", "PostgreSQL (legacy)", _POSTGRES, group="")
@database(
    "AzurePostgreSql", "Azure Database for PostgreSQL", (t.Table, t.QuerySource, t.PostgresSink)
)
class Postgres(Server):
    unlisted = f"""schema pooling timeout connectionTimeout commandTimeout trustServerCertificate
        sslCertificate sslKey sslPassword readBufferSize logParameters timezone encoding tenant
        servicePrincipalId servicePrincipalKey {Principal.unlisted}"""
    port: Number = ask(default=5432, new=5432, when=_APART)
    ssl_mode: Number = ask(
        "SSL mode",
        help="0 disable, 1 allow, 2 prefer, 3 require, 4 verify the authority, 5 verify in full.",
        default=2,
        new=2,
        when=_APART,
    )
    authentication_type: Text = ask(hidden=True, new="Basic", when=within("PostgreSqlV2"))
    version: Text = ask(hidden=True, new="2.0", outer=("version",), when=within("AzurePostgreSql"))


@database("MySql", "MySQL", _MYSQL)
@database("MariaDB", "MariaDB", _MYSQL)
class MySql(Server):
    unlisted = """useSystemTrustStore allowZeroDateTime connectionTimeout convertZeroDateTime
        guidFormat sslCert sslKey treatTinyAsBoolean"""
    port: Number = ask(default=3306, new=3306, when=_APART)
    ssl_mode: Number = ask(
        "SSL mode",
        help="0 disabled, 1 preferred, 2 required, 3 verify the authority, 4 verify the identity.",
        default=1,
        when=_APART,
    )
    driver_version: Text = ask(hidden=True, new="v2")


@database("AzureMySql", "Azure Database for MySQL", _MYSQL)
@database("AzureMariaDB", "Azure Database for MariaDB", _MYSQL)
class AzureMySql(Service):
    unlisted = "pwd"
    connection_string: Text = ask(
        placeholder="Server=...;Port=3306;Database=...;UID=...", required=True
    )
    password: Secret = ask()


@database("Oracle", "Oracle", _ORACLE)
@database("AmazonRdsForOracle", "Amazon RDS for Oracle", _ORACLE)
class Oracle(Database):
    unlisted = """encryptionClient encryptionTypesClient cryptoChecksumClient fetchSize
        cryptoChecksumTypesClient initialLobFetchSize statementCacheSize initializationString
        enableBulkLoad supportV1DataTypes fetchTswtzAsTimestamp"""
    server: Text = ask(placeholder="host:1521/service", required=True, when=_APART)
    username: Text = ask("User name", required=True, when=_APART)
    password: Secret = ask()
    authentication_type: Text = ask(hidden=True, new="Basic")
    version: Text = ask(hidden=True, new="2.0", outer=("version",))


@database("SnowflakeV2", "Snowflake", _PLAIN)
@database("Snowflake", "Snowflake (legacy)", _PLAIN, group="")
class Snowflake(Database):
    unlisted = "host schema clientId clientSecret tenantId scope privateKey privateKeyPassphrase"
    account_identifier: Text = ask("Account name", required=True, when=_APART)
    database: Text = ask(required=True, when=_APART)
    warehouse: Text = ask(required=True, when=_APART)
    user: Text = ask("User name", required=True, when=_APART)
    password: Secret = ask()
    role: Text = ask(advanced=True, when=_APART)
    authentication_type: Text = ask(hidden=True, new="Basic")
