"""What every source and sink has, and the mapping between them."""

from factory.definitions.shapes.catalog import Part
from factory.definitions.shapes.conditions import both, outside, within
from factory.definitions.shapes.envelopes import NamedValue
from factory.definitions.shapes.shape import Dynamic, Number, OneOf, Shape, Text, ask

_TYPES = """String Int16 Int32 Int64 Decimal Double Single Boolean DateTime DateTimeOffset TimeSpan
    Guid Byte[]"""
_NESTED = within("Json", "Xml", "RestResource")


class Source(Shape):
    unlisted = """type sourceRetryCount sourceRetryWait maxConcurrentConnections
        disableMetricsCollection"""
    additional_columns: list[NamedValue] | Dynamic = ask(
        help="A value may also be $$FILEPATH or $$COLUMN:name.",
        advanced=True,
        when=both(within("Copy"), outside("Binary")),
    )


class Sink(Shape):
    unlisted = """type writeBatchSize writeBatchTimeout sinkRetryCount sinkRetryWait
        maxConcurrentConnections disableMetricsCollection"""


class Side(Shape):
    unlisted = "physicalType precision scale"


class From(Side):
    name: Text = ask("Source", dynamic=False)
    type: OneOf = ask("Source type", choices=_TYPES, dynamic=False)
    path: Text = ask("Source path", dynamic=False, advanced=True)
    ordinal: Number = ask("Source position", dynamic=False, advanced=True)
    format: Text = ask(dynamic=False, advanced=True)
    culture: Text = ask(dynamic=False, advanced=True)


class To(Side):
    unlisted = "path ordinal format culture"
    name: Text = ask("Destination", dynamic=False)
    type: OneOf = ask("Destination type", choices=_TYPES, dynamic=False)


class Mapping(Shape):
    source: From | None = ask()
    sink: To | None = ask()


class Conversion(Shape):
    unlisted = "allowDataTruncation treatBooleanAsNumber"
    date_format: Text = ask(placeholder="yyyy-MM-dd")
    date_time_format: Text = ask("DateTime format", placeholder="yyyy-MM-dd HH:mm:ss")
    date_time_offset_format: Text = ask("DateTimeOffset format")
    time_format: Text = ask(placeholder="HH:mm:ss")
    time_span_format: Text = ask("TimeSpan format")
    culture: Text = ask(placeholder="en-US")


class Translator(Shape):
    unlisted = "type columnMappings schemaMapping mapComplexValuesToString typeConversion"
    mappings: list[Mapping] | Dynamic = ask(
        "Columns", help="With no rows, columns are matched by name.", browse="mapping"
    )
    collection_reference: Text = ask(
        help="Gives a row for each item of this array.", placeholder="$['items']", when=_NESTED
    )
    type_conversion_settings: Conversion | Dynamic = ask(advanced=True)


TRANSLATOR = Part("TabularTranslator", Translator)
