"""One Copy, from its datasets and settings to its totals."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from factory.connectors import options, unapplied
from factory.connectors.copy.binary import copy_bytes
from factory.connectors.copy.tabular import RowCopy
from factory.connectors.files import datasets
from factory.connectors.files.stores.connect import open_dataset
from factory.connectors.resolve import Dataset
from factory.connectors.rows.rejects import Rejects, publish_log
from factory.connectors.rows.sinks import FileSink
from factory.connectors.rows.sources import FileSource, open_files, store_settings, table_part
from factory.connectors.rows.translator import Translator
from factory.connectors.rows.workspace import Workspace
from factory.definitions.base import Json, member
from factory.errors import Refused


def refuse_unapplied(source: Dataset, sink: Dataset, properties: Json) -> None:
    # An expression may have given a whole object, such as the translator.
    options.refuse_misspelt("activity", {"type": "Copy", "typeProperties": properties}, "the Copy")
    unapplied.refuse(properties, unapplied.OF_COPY, "Copy")
    unapplied.refuse_for(source, member(properties, "source"))
    unapplied.refuse_for(sink, member(properties, "sink"), is_sink=True)


@dataclass
class Copy:
    source: Dataset
    sink: Dataset
    properties: Json  # the activity's
    workspace: Workspace
    name: str
    run_id: str
    first_run_id: str  # the same for all attempts

    def run(self) -> Json:
        """Gives the members of the output that are not in the workspace's counts."""
        self.workspace.add(dataRead=0, dataWritten=0)
        refuse_unapplied(self.source, self.sink, self.properties)
        is_binary = datasets.copies_bytes(self.source, self.sink)
        with ExitStack() as stack:
            files = sink = None
            if datasets.has_files(self.sink):
                choices = store_settings(self.sink, self._side("sink"))
                store = stack.enter_context(open_dataset(self.sink, choices, changes=True))
                sink = FileSink(
                    self.sink, self._side("sink"), store, self.workspace, self.first_run_id
                )
                sink.verifies = self._verifies
                self.workspace.add(filesWritten=0)
            if datasets.has_files(self.source):
                source = open_files(self.source, self._side("source"), self.workspace)
                files = stack.enter_context(source)
                files.verifies = self._verifies
                files.skips_inconsistent = options.flag(
                    self.properties, "skipErrorFile", "dataInconsistency"
                )
                self.workspace.add(filesRead=0)
            if files and sink:
                sink.feeds_source = files.searches(
                    sink.store, sink.location.base, sink.location.name
                )
            if is_binary and files and sink:
                copy_bytes(files, sink, skip_missing=self._skips_missing)
                return self._verification(files)
            return self._copy_rows(files, sink) | self._verification(files)

    @property
    def _verifies(self) -> bool:
        return options.flag(self.properties, "validateDataConsistency")

    def _verification(self, files: FileSource | None) -> Json:
        if not self._verifies:
            return {}
        # A download has no listing to be compared with.
        result = "Unsupported" if files and not files.store.has_folders else "Verified"
        found = "Skipped" if files and files.inconsistent else "None"
        return {
            "dataConsistencyVerification": {"VerificationResult": result, "InconsistentData": found}
        }

    @property
    def _skips_missing(self) -> bool:
        return options.flag(self.properties, "skipErrorFile", "fileMissing")

    def _side(self, name: str) -> Json:
        settings = member(self.properties, name)
        return settings if isinstance(settings, dict) else {}

    def _copy_rows(self, files: FileSource | None, sink: FileSink | None) -> Json:
        workspace, settings = self.workspace, self._side("sink")
        translator = Translator.parse(member(self.properties, "translator"))
        skipping = options.flag(self.properties, "enableSkipIncompatibleRow")
        writer = datasets.format_of(self.sink, settings) if sink else None
        # Every file is at hand before preCopyScript deletes anything.
        parts = (
            list(files.parts(skip_missing=self._skips_missing))
            if files
            else [table_part(self.source, self._side("source"), workspace)]
        )
        with (log := workspace.file()).open("w", encoding="utf-8", newline="") as lines:
            rejects = Rejects(lines, workspace, skipping=skipping)
            copy = RowCopy(parts, self.source, files, translator, rejects, workspace)
            if sink and writer:
                copied = copy.into_files(sink, writer)
            else:
                copied = copy.into_table(self.sink, settings, verifies=self._verifies)
        output: Json = {"rowsRead": copied + rejects.count, "rowsCopied": copied}
        if skipping:
            output["rowsSkipped"] = rejects.count
        if rejects.count:
            workspace.warn(f"Rows skipped: {rejects.count:,}. The first: {rejects.first}")
            output |= self._publish_rejects(log)
        return output

    def _publish_rejects(self, log: Path) -> Json:
        resolver = self.source.service.resolver
        redirect = member(self.properties, "redirectIncompatibleRowSettings")
        logging = member(self.properties, "logSettings", "logLocationSettings")
        logging = logging or member(self.properties, "logStorageSettings")
        # The rows are already written, so failing now would have a retry write them again.
        try:
            if redirect:
                name = f"{self.run_id}/skipped.csv"
                return {"redirectRowPath": publish_log(log, redirect, name, resolver)}
            if logging:
                name = f"copyactivity-logs/{self.name}/{self.run_id}/skipped.csv"
                return {"logFilePath": publish_log(log, logging, name, resolver)}
        except Refused as error:
            self.workspace.warn(f"The skipped rows could not be logged. {error.message}")
        return {}
