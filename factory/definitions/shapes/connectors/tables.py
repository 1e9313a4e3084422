"""The datasets that are tables, and their sources and sinks."""

from factory.definitions.shapes.activities.sql import Argument
from factory.definitions.shapes.conditions import equals, given, without
from factory.definitions.shapes.connectors.copying import Sink, Source
from factory.definitions.shapes.shape import (
    Dynamic,
    LongText,
    OneOf,
    Shape,
    Text,
    Texts,
    ask,
)

_QUERY = "Without one, the dataset's table is read."
_READER, _WRITER = "sqlReaderStoredProcedureName", "sqlWriterStoredProcedureName"


class Table(Shape):
    schema_: Text = ask(key="schema", browse="table", when=without("tableName"))
    table: Text = ask(browse="table", when=without("tableName"))
    table_name: Text = ask(browse="table", when=given("tableName"))


class NamedTable(Shape):
    unlisted = "table"
    table_name: Text = ask("Table", browse="table")


class TableSource(Source):
    unlisted = "partitionOption partitionSettings exportSettings"
    query_timeout: Text = ask(placeholder="02:00:00", advanced=True)


class QuerySource(TableSource):
    query: LongText = ask(help=_QUERY)


class OracleSource(TableSource):
    oracle_reader_query: LongText = ask("Query", help=_QUERY)


class SqlSource(TableSource):
    unlisted = "produceAdditionalTypes"
    sql_reader_query: LongText = ask("Query", help=_QUERY, when=without(_READER))
    sql_reader_stored_procedure_name: Text = ask(
        "Stored procedure", browse="procedure", when=without("sqlReaderQuery")
    )
    stored_procedure_parameters: dict[str, Argument] | Dynamic = ask(
        dynamic=False, when=given(_READER)
    )
    isolation_level: OneOf = ask(
        choices="ReadCommitted ReadUncommitted RepeatableRead Serializable Snapshot", advanced=True
    )


class Upsert(Shape):
    unlisted = "useTempDB interimSchemaName"
    keys: Texts = ask("Key columns", help="Without any, the table's primary key.")


class TableSink(Sink):
    unlisted = "importSettings"
    table_option: OneOf = ask(
        help="autoCreate makes a missing table. Azure does so only in SQL Server and its kin.",
        choices="none autoCreate",
        default="none",
    )
    pre_copy_script: LongText = ask("Pre-copy script", placeholder="TRUNCATE TABLE ...")


class Upserting(Shape):
    write_behavior: OneOf = ask(choices="insert upsert", default="insert")
    upsert_settings: Upsert | Dynamic = ask(when=equals("writeBehavior", "upsert"))


class UpsertSink(TableSink, Upserting):
    pass


class PostgresSink(TableSink):
    write_behavior: OneOf = ask(choices="insert upsert", when=given("writeBehavior"))
    write_method: OneOf = ask(choices="CopyCommand BulkInsert Upsert", default="CopyCommand")
    upsert_settings: Upsert | Dynamic = ask(when=equals("writeMethod", "upsert"))


class WarehouseSink(UpsertSink):
    unlisted = """allowPolyBase polyBaseSettings allowCopyCommand copyCommandSettings
        sqlWriterUseTableLock"""


class SqlSink(UpsertSink):
    unlisted = "sqlWriterUseTableLock"
    sql_writer_stored_procedure_name: Text = ask(
        "Stored procedure",
        help="Gets the rows as a table parameter.",
        browse="procedure",
        advanced=True,
    )
    sql_writer_table_type: Text = ask("Table type", advanced=True, when=given(_WRITER))
    stored_procedure_table_type_parameter_name: Text = ask(
        "Table type parameter name", advanced=True, when=given(_WRITER)
    )
    stored_procedure_parameters: dict[str, Argument] | Dynamic = ask(
        dynamic=False, advanced=True, when=given(_WRITER)
    )
