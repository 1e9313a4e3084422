"""Where files are in a store, and how an activity chooses and writes them."""

from factory.definitions.shapes.catalog import Part
from factory.definitions.shapes.conditions import both, on, outside, within, without
from factory.definitions.shapes.envelopes import NamedValue
from factory.definitions.shapes.shape import Dynamic, Flag, OneOf, Shape, Text, ask

_CHOOSES = outside("GetMetadata")
_BY_WILDCARD = both(_CHOOSES, without("prefix", "fileListPath"))
_READS_ROWS = both(within("Copy", "Lookup"), outside("Binary"))
_MOMENT = "2027-03-26T06:00:00Z"


class Path(Shape):
    unlisted = "type"
    folder_path: Text = ask("Directory", browse="location")
    file_name: Text = ask(browse="location")


class Container(Shape):
    container: Text = ask(required=True, browse="location")


class FileSystem(Shape):
    file_system: Text = ask(required=True, browse="location")


class Bucket(Shape):
    bucket_name: Text = ask("Bucket", required=True, browse="location")


class BlobPath(Path, Container):
    pass


class LakePath(Path, FileSystem):
    pass


class BucketPath(Path, Bucket):
    version: Text = ask(help="Reads this version of one file.", advanced=True)


class Reading(Shape):
    unlisted = """type maxConcurrentConnections disableMetricsCollection disableChunking
        useBinaryTransfer"""
    wildcard_folder_path: Text = ask(when=_BY_WILDCARD)
    wildcard_file_name: Text = ask(placeholder="*.csv", when=_BY_WILDCARD)
    recursive: Flag = ask("Recursively", default=True, new=True, when=within("Copy", "Lookup"))
    delete_recursively: Flag = ask(
        "Recursively", key="recursive", default=False, new=False, when=within("Delete")
    )
    modified_datetime_start: Text = ask("Last modified from", placeholder=_MOMENT)
    modified_datetime_end: Text = ask("Last modified before", placeholder=_MOMENT)
    delete_files_after_completion: Flag = ask(
        default=False, when=both(within("Copy"), within("Binary"))
    )
    file_list_path: Text = ask(
        "List of files",
        help="A file with a path on each line.",
        advanced=True,
        when=both(_CHOOSES, without("prefix", "wildcardFolderPath", "wildcardFileName")),
    )
    enable_partition_discovery: Flag = ask(
        help="Folders such as year=2027 become columns.",
        default=False,
        advanced=True,
        when=_READS_ROWS,
    )
    partition_root_path: Text = ask(advanced=True, when=on("enablePartitionDiscovery"))


class PrefixReading(Reading):
    prefix: Text = ask(
        help="Paths in the container that start with this.",
        advanced=True,
        when=both(_CHOOSES, without("fileListPath", "wildcardFolderPath", "wildcardFileName")),
    )


class Writing(Shape):
    unlisted = """type maxConcurrentConnections disableMetricsCollection blockSizeInMB
        operationTimeout"""
    copy_behavior: OneOf = ask(
        choices="PreserveHierarchy FlattenHierarchy MergeFiles", default="PreserveHierarchy"
    )


class BlobWriting(Writing):
    metadata: list[NamedValue] | Dynamic = ask(advanced=True)


class ServerWriting(Writing):
    use_temp_file_rename: Flag = ask("Upload with temp file", default=True, advanced=True)


def store(
    name: str,
    location: type[Shape] = Path,
    reading: type[Shape] = Reading,
    writing: type[Shape] = Writing,
    settings: str = "",
) -> dict[str, Part]:
    """The parts of a store. `settings` starts the types of its settings, if `name` does not."""
    return {
        "location": Part(f"{name}Location", location),
        "reading": Part(f"{settings or name}ReadSettings", reading),
        "writing": Part(f"{settings or name}WriteSettings", writing),
    }
