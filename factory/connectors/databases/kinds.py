"""The types of linked service that are databases, and the SQL that each is written in."""

# Dialects go by sqlglot's names.
DIALECTS = {
    "AmazonRdsForSqlServer": "tsql",
    "AzureSqlDatabase": "tsql",
    "AzureSqlDW": "tsql",
    "AzureSqlMI": "tsql",
    "SqlServer": "tsql",
    "AzurePostgreSql": "postgres",
    "PostgreSql": "postgres",
    "PostgreSqlV2": "postgres",
    "AzureMariaDB": "mysql",
    "AzureMySql": "mysql",
    "MariaDB": "mysql",
    "MySql": "mysql",
    "AmazonRdsForOracle": "oracle",
    "Oracle": "oracle",
    "Snowflake": "snowflake",
    "SnowflakeV2": "snowflake",
}
# Headrace cannot connect to these, but can translate for their sandbox or binding.
SUBSTITUTED_DIALECTS = {"AmazonRedshift": "redshift"}


def dialect_of(service_type: str) -> str | None:
    known = {name.lower(): dialect for name, dialect in (DIALECTS | SUBSTITUTED_DIALECTS).items()}
    return known.get(service_type.lower())


def connectable(service_type: str) -> bool:
    return service_type.lower() in map(str.lower, DIALECTS)
