"""What is refused, because it would lose rows or double them, and what the user should know."""

from collections.abc import Iterator

from factory.authoring.copy_data.answers import BINARY, Answers, End, Files, Item, Table, Write
from factory.authoring.copy_data.datasets import container_key

MAX_ITEMS = 100
_UPSERTING = ("tsql", "postgres", "mysql")


def writes(sink: End) -> list[Write]:
    return [each for each in Write if each is not Write.UPSERT or sink.dialect in _UPSERTING]


def of_destinations(answers: Answers) -> Iterator[str]:
    if answers.source.format == BINARY and answers.sink.format != BINARY:
        yield "Files that are copied as they are can only go to files. Choose their format."
    taken: dict[str, Item] = {}
    for item in answers.items:
        # Many stores and most databases take no notice of letter case.
        if (other := taken.setdefault(str(item.sink).casefold(), item)) is not item:
            yield f"{other.source} and {item.source} would both go to {item.sink}."
        if isinstance(item.sink, Table):
            yield from _of_table(answers, item, item.sink)
        else:
            yield from of_path(answers.sink, item.sink)
        if answers.source.service.casefold() == answers.sink.service.casefold():
            read = (each.source for each in answers.items if _reads(each.source, item))
            if source := next(read, None):
                yield f"Writing to {item.sink} would change the source {source}."


def of_path(end: End, files: Files) -> Iterator[str]:
    steps = files.folder.split("/") if files.folder else []
    if not steps and container_key(end):
        yield f"Choose a container in {end.service}, or a folder in one."
    steps += [files.name] if files.name else []
    if any(step in ("", ".", "..") or "/" in step or "\\" in step for step in steps):
        yield f"{files} cannot be used: no part of a path may be empty, . or .., or hold a slash."


def _of_table(answers: Answers, item: Item, table: Table) -> Iterator[str]:
    if table.name.startswith("#"):
        yield f"{table} would be a temporary table, which is gone after the Copy."
    if answers.write not in writes(answers.sink):
        yield f"Headrace cannot upsert into {answers.sink.service_type}."
    elif answers.upserts and not item.keys:
        yield f"Choose the key columns of {item.source}."
    if answers.write is Write.REPLACE and not (item.sink_exists or answers.sink.dialect == "tsql"):
        yield (
            f"{table} does not exist, and in this kind of database only a table that exists "
            "can be replaced. Append once, which creates it."
        )


def _reads(source: Table | Files, item: Item) -> bool:
    """Whether the item would be written where `source` is read."""
    sink = item.sink
    if isinstance(source, Files) and isinstance(sink, Files) and not source.name:
        read, written = (f"{each.folder}/".lstrip("/").casefold() for each in (source, sink))
        # Subfolders keep their paths, so in a folder above they could land in the source.
        is_nested = written.startswith(read) or read.startswith(written)
        return read == written or (source.recursive and is_nested)
    return str(source).casefold() == str(sink).casefold()


def of_timing(answers: Answers) -> Iterator[str]:
    if answers.sink.dialect and answers.incremental and not answers.upserts:
        yield (
            "Copying only what is new needs an upsert. Replacing would lose the earlier rows, "
            "and appending would double those of a window that runs again."
        )
    elif answers.sink.dialect and answers.repeats and answers.write is Write.APPEND:
        yield "Appending everything on a schedule would double the rows. Replace or upsert them."
    if answers.incremental and answers.source.service_type.lower() == "ftpserver":
        yield "FTP does not say exactly when a file was changed, so files could be missed."


def of_date_columns(answers: Answers) -> Iterator[str]:
    for item in answers.items:
        if answers.incremental and isinstance(item.source, Table) and not item.date_column:
            yield f"Choose the column that says when a row of {item.source} was last changed."


def cautions(answers: Answers) -> Iterator[str]:
    has_wildcard = any(isinstance(i.source, Files) and not i.source.name for i in answers.items)
    if not answers.sink.dialect:
        yield "A file that is already in the destination under the same name is replaced."
    elif answers.write is Write.APPEND:
        yield "Each run adds all the rows, so running it again doubles them."
    elif answers.write is Write.REPLACE:
        nothing = ", even if it finds no file" * has_wildcard
        yield f"Each run deletes all the rows that the destination had{nothing}."
    else:
        yield "Of rows with the same key, the last stays. A row with a null key is always added."
    if answers.sink.dialect not in ("", "tsql"):
        yield (
            f"Azure creates no table in {answers.sink.service_type}, and may not upsert or write "
            "there at all. Check that before you deploy this to Azure."
        )
    if not answers.incremental:
        return
    yield "What is deleted from the source stays in the destination."
    if not answers.source.dialect:
        yield "A file that arrives with an old modification time, as a moved one can, is missed."
    elif not answers.upserts:
        yield "Each window writes a file of its own, so a row that changes again is in several."
        copied = "only with the first window" if answers.with_older else "by no window"
        yield f"A row without a date is copied {copied}."
    if answers.depends_on_order:
        yield (
            "Each window waits for the one before. Rerun a window with its dependants, or its "
            "older values will stay."
        )
