"""Copying files as they are, apart from compression."""

import shutil
from uuid import UUID

from factory.connectors import options
from factory.connectors.files.selection import Selected
from factory.connectors.rows.sinks import MERGE, FileSink
from factory.connectors.rows.sources import FileSource


def copy_bytes(source: FileSource, sink: FileSink, *, skip_missing: bool) -> None:
    is_archive = sink.compression is not None and sink.compression.is_archive
    if sink.behaviour == MERGE or (is_archive and sink.location.name):
        _into_one(source, sink, is_archive, skip_missing)
        return
    if sink.location.name:
        for _ in source.selection.files:
            sink.claim(sink.location.name)
        sink.names.clear()
    for selected in source.selection.files:
        # A file that takes the name of one that was moved must not replace its only copy.
        version = selected.entry.etag if _moves(source) else ""
        for each in source.unpacked(selected, skip_missing=skip_missing):
            sink.publish_one(sink.claim(sink.name_for(each.relative, version=version)), each.file)
        _finish(selected, source, sink)


def _into_one(source: FileSource, sink: FileSink, is_archive: bool, skip_missing: bool) -> None:
    members = [
        (each.relative, each.file)
        for selected in source.selection.files
        for each in source.unpacked(selected, skip_missing=skip_missing)
    ]
    if not members:
        return
    name = sink.claim(sink.name_for(members[0][0]))
    if _moves(source):
        sink.spare_sole_copy(name)
    if is_archive:
        sink.publish(name, members)
    else:
        merged = sink.workspace.file()
        with merged.open("wb") as target:
            for _, file in members:
                with file.open("rb") as part:
                    shutil.copyfileobj(part, target)
        sink.publish_one(name, merged)
    # Another attempt would replace it by a file of only the parts that are left.
    sole_copy = sink.version_of(name) if _moves(source) else None
    for selected in source.selection.files:
        _finish(selected, source, sink, sole_copy)


def _moves(source: FileSource) -> bool:
    return options.flag(source.choices, "deleteFilesAfterCompletion")


def _finish(
    selected: Selected, source: FileSource, sink: FileSink, sole_copy: UUID | None = None
) -> None:
    if not _moves(source) or selected.entry.path in source.inconsistent:
        return
    # A file that has changed since it was listed holds something that we may not have copied.
    # That covers a file that was copied onto itself, too.
    path = selected.entry.path
    now = source.store.stat(path)
    is_own_copy = source.store.describe(path) == sink.store.describe(sink.path_of(sink.last))
    if now and (now.etag != selected.entry.etag or is_own_copy):
        source.workspace.warn(f"{source.store.name_of(path)} was rewritten, so it was not deleted.")
    else:
        sink.before_effect("to delete the files that it had copied", sole_copy=sole_copy)
        source.store.delete(path)
