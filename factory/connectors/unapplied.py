"""Settings that change a result in Azure, and that Headrace cannot apply. Each is refused."""

from typing import Any

from factory.connectors import options
from factory.connectors.databases.kinds import dialect_of
from factory.connectors.errors import Unsupported
from factory.connectors.files import blanks, datasets
from factory.connectors.resolve import Dataset
from factory.definitions.base import member
from factory.expressions.foreseeing import is_unknown

# Each with the values, in lower case, that change nothing. Nor does an empty one.
Table = dict[str, tuple[str, ...]]

OF_COPY: Table = {"preserve": (), "preserveRules": ()}
OF_SOURCE: Table = {
    "exportSettings.additionalCopyOptions": (),
    "exportSettings.additionalFormatOptions": (),
    "exportSettings.dateFormat": (),
    "exportSettings.timestampFormat": (),
    "numberPrecision": (),
    "numberScale": (),
    "partitionSettings.partitionNames": (),
    "storeSettings.additionalColumns": (),
    "storeSettings.fileFilter": (),
    "storeSettings.listAfter": (),
    "storeSettings.listBefore": (),
    # The services that a database stands in for choose rows and columns with these.
    "allowedGroups": (),
    "azureTableSourceQuery": (),
    "cursorMethods.limit": (),
    "cursorMethods.project": (),
    "cursorMethods.skip": (),
    "dateFilterColumn": (),
    "filter": (),
    "outputColumns": (),
    "projection": (),
    "rfcTableFields": (),
    "rfcTableOptions": (),
    "rowCount": ("0",),
    "rowSkips": ("0",),
    "selection": (),
    "userScopeFilterUri": (),
}
OF_SINK: Table = {
    "alternateKeyName": (),
    "blobWriterAddHeader": ("false",),
    "blobWriterDateTimeFormat": (),
    "blobWriterOverwriteFiles": ("true",),
    "copyCommandSettings.additionalOptions": (),
    "copyCommandSettings.defaultValues": (),
    "externalIdFieldName": (),
    "ignoreNullValues": ("false",),
    "importSettings.additionalCopyOptions": (),
    "importSettings.additionalFormatOptions": (),
    "importSettings.dateFormat": (),
    "importSettings.timestampFormat": (),
    "storeSettings.expiryDateTime": (),
}
OF_POLYBASE: Table = {
    "polyBaseSettings.rejectValue": ("0", "0.0"),
    "polyBaseSettings.useTypeDefault": ("false",),
}
# Outside SQL Server, the bounds of a parallel read also leave rows out.
OF_RANGES: Table = {
    "partitionSettings.partitionLowerBound": (),
    "partitionSettings.partitionUpperBound": (),
}
OF_DELTA: Table = {"tableActionOption": ("append", "none"), "timestampAsOf": (), "versionAsOf": ()}
# A Delta table's log says which files it has.
OF_FILES: Table = {
    f"storeSettings.{key}": ()
    for key in (*blanks.FILTERS, "prefix", "wildcardFileName", "wildcardFolderPath", "metadata")
}
OF_DATASET: Table = {
    "format.jsonNodeReference": (),
    "format.jsonPathDefinition": (),
    "format.nestingSeparator": (".",),
}
OF_SERVER: Table = {
    "alwaysEncryptedSettings": (),
    "initializationString": (),
    "timezone": ("utc", "etc/utc"),
    "treatTinyAsBoolean": ("true",),
}


def refuse(settings: Any, table: Table, owner: str) -> None:
    for path, harmless in table.items():
        keys = path.split(".")
        value = member(settings, *keys)
        if value in (None, "", [], {}) or (isinstance(value, str) and is_unknown(value)):
            continue
        if options.text(settings, *keys).strip().lower() not in harmless:
            raise Unsupported(
                f"Headrace cannot apply the {owner}'s {path}, and the result would differ without "
                "it. Remove it, or mock the activity."
            )


def refuse_for(dataset: Dataset, settings: Any, *, is_sink: bool = False) -> None:
    """`settings` are the activity's source or sink."""
    table = dict(OF_SINK if is_sink else OF_SOURCE)
    table |= OF_FILES if datasets.is_delta(dataset) else OF_DELTA
    if options.text(settings, "allowPolyBase").lower() == "true":
        table |= OF_POLYBASE
    is_ranged = options.text(settings, "partitionOption").lower() == "dynamicrange"
    if is_ranged and dialect_of(dataset.service.type) != "tsql":
        table |= OF_RANGES
    if is_sink and not (datasets.has_files(dataset) or datasets.is_delta(dataset)):
        # Any other word would insert, and so double the rows of an upsert.
        options.choice(settings, "writeBehavior", among=("insert", "upsert", "StoredProcedure"))
        options.choice(settings, "writeMethod", among=("CopyCommand", "BulkInsert", "Upsert"))
    refuse(settings, table, "sink" if is_sink else "source")
    refuse(dataset.properties, OF_DATASET, "dataset")
