"""The datasets that are files, with each format's source, sink and settings."""

from collections.abc import Callable

from factory.definitions.shapes.catalog import DATASETS, FORMAT, Model, Part
from factory.definitions.shapes.conditions import given, within, without
from factory.definitions.shapes.connectors.copying import TRANSLATOR, Sink, Source
from factory.definitions.shapes.shape import (
    Dynamic,
    Flag,
    Number,
    OneOf,
    Pairs,
    Shape,
    Text,
    ask,
)

_CODECS = "gzip bzip2 deflate ZipDeflate Tar TarGzip"


class FileSource(Source):
    store_settings: Dynamic = ask(part="reading")
    format_settings: Dynamic = ask(part="parsing")


class FileSink(Sink):
    store_settings: Dynamic = ask(part="writing")
    format_settings: Dynamic = ask(part="printing")


class Unpacking(Shape):
    unlisted = "type preserveZipFileNameAsFolder preserveCompressionFileNameAsFolder"


class Parsing(Shape):
    unlisted = "type"
    compression_properties: Unpacking | None = ask(hidden=True)


class TextParsing(Parsing):
    skip_line_count: Number = ask(help="Lines above the header.", default=0)


class XmlParsing(Parsing):
    validation_mode: OneOf = ask(choices="none xsd dtd", default="none")
    detect_data_type: Flag = ask(default=True)
    namespaces: Flag = ask(default=True)
    namespace_prefixes: Pairs = ask(advanced=True)


class Splitting(Shape):
    unlisted = "type"
    max_rows_per_file: Number = ask(advanced=True)
    file_name_prefix: Text = ask(advanced=True, when=given("maxRowsPerFile"))


class TextPrinting(Splitting):
    quote_all_text: Flag = ask(default=True, new=True)
    file_extension: Text = ask(help="For names that Copy makes up.", wanted=True, new=".csv")


class JsonPrinting(Shape):
    unlisted = "type"
    file_pattern: OneOf = ask(choices="setOfObjects arrayOfObjects", default="setOfObjects")


class AvroPrinting(Splitting):
    record_name: Text = ask(advanced=True)
    record_namespace: Text = ask(advanced=True)


def _format(
    name: str, label: str, parsing: Model | None = None, printing: Model | None = None
) -> Callable[[Model], Model]:
    parts = {"source": Part(f"{name}Source", FileSource)}
    if name not in ("Excel", "Xml"):  # which are only read
        parts["sink"] = Part(f"{name}Sink", FileSink)
    if name != "Binary":
        parts["translator"] = TRANSLATOR
    if parsing:
        parts["parsing"] = Part(f"{name}ReadSettings", parsing)
    if printing:
        parts["printing"] = Part(f"{name}WriteSettings", printing)
    return DATASETS.add(name, label, FORMAT, **parts)


class Located(Shape):
    location: Dynamic = ask(part="location")


class Compression(Shape):
    type: OneOf = ask("Compression type", choices=_CODECS)
    level: OneOf = ask("Compression level", choices="Optimal Fastest", when=given("type"))


class Compressed(Located):
    compression: Compression | Dynamic = ask(advanced=True)


@_format("DelimitedText", "Delimited text", TextParsing, TextPrinting)
class DelimitedText(Located):
    column_delimiter: Text = ask(default=",", new=",")
    first_row_as_header: Flag = ask(default=False, new=True)
    quote_char: Text = ask("Quote character", default='"', new='"')
    escape_char: Text = ask("Escape character", default="\\", new='"')
    row_delimiter: Text = ask(help="Any line end, if empty.", advanced=True)
    encoding_name: Text = ask("Encoding", default="UTF-8", advanced=True)
    null_value: Text = ask(advanced=True)
    compression_codec: OneOf = ask("Compression type", choices=_CODECS, advanced=True)
    compression_level: OneOf = ask(
        choices="Optimal Fastest", advanced=True, when=given("compressionCodec")
    )


@_format("Json", "JSON", Parsing, JsonPrinting)
class JsonFile(Compressed):
    encoding_name: Text = ask("Encoding", default="UTF-8", advanced=True)


@_format("Parquet", "Parquet", Parsing, Splitting)
class Parquet(Located):
    compression_codec: OneOf = ask(
        "Compression type", choices="snappy gzip zstd lz4 none", default="snappy", new="snappy"
    )


@_format("Excel", "Excel")
class Excel(Compressed):
    sheet_name: Text = ask(wanted=True, when=without("sheetIndex"))
    sheet_index: Number = ask(help="The first is 0.", when=without("sheetName"))
    range: Text = ask(placeholder="A3:H50")
    first_row_as_header: Flag = ask(default=False, new=True)
    null_value: Text = ask(advanced=True)


@_format("Xml", "XML", XmlParsing)
class Xml(Compressed):
    encoding_name: Text = ask("Encoding", advanced=True)
    null_value: Text = ask(advanced=True)


@_format("Avro", "Avro", None, AvroPrinting)
class Avro(Located):
    unlisted = "avroCompressionLevel"
    avro_compression_codec: OneOf = ask("Compression type", choices="none deflate snappy bzip2 xz")


@_format("Orc", "ORC", None, Splitting)
class Orc(Located):
    orc_compression_codec: OneOf = ask("Compression type", choices="zlib snappy zstd none")


@_format("Binary", "Binary", Parsing)
class Binary(Compressed):
    pass


class OldFormat(Shape):
    unlisted = """serializer deserializer rowDelimiter quoteChar escapeChar nullValue encodingName
        treatEmptyAsNull skipLineCount filePattern nestingSeparator jsonNodeReference
        jsonPathDefinition"""
    type: OneOf = ask("Format", choices="TextFormat JsonFormat ParquetFormat AvroFormat OrcFormat")
    column_delimiter: Text = ask(default=",")
    first_row_as_header: Flag = ask(default=False)


class OldFiles(Shape):
    """The datasets from before formats were types."""

    unlisted = """tableRootLocation modifiedDatetimeStart modifiedDatetimeEnd fileFilter prefix
        version requestMethod requestBody additionalHeaders partitionedBy useBinaryTransfer"""
    bucket_name: Text = ask("Bucket", when=within("AmazonS3Object"))
    key: Text = ask(when=within("AmazonS3Object"))
    relative_url: Text = ask("Relative URL", when=within("HttpFile"))
    folder_path: Text = ask("Directory", when=without("bucketName", "relativeUrl"))
    file_name: Text = ask(when=without("bucketName", "relativeUrl"))
    format: OldFormat | Dynamic = ask()
    compression: Compression | Dynamic = ask(advanced=True)


class OldSource(Source):
    unlisted = "skipHeaderLineCount treatEmptyAsNull httpRequestTimeout"
    recursive: Flag = ask("Recursively", default=True)


class OldSink(Sink):
    unlisted = "metadata"
    copy_behavior: OneOf = ask(choices="PreserveHierarchy FlattenHierarchy MergeFiles")


for _type, _side in {
    "AmazonS3Object": "FileSystem",
    "AzureBlob": "Blob",
    "AzureBlobFSFile": "AzureBlobFS",
    "AzureDataLakeStoreFile": "AzureDataLakeStore",
    "FileShare": "FileSystem",
    "HttpFile": "Http",
}.items():
    _source, _sink = Part(f"{_side}Source", OldSource), Part(f"{_side}Sink", OldSink)
    DATASETS.add(_type, _type, source=_source, sink=_sink, translator=TRANSLATOR)(OldFiles)
