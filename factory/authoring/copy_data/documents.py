"""The pipeline: one Copy, inside a ForEach if there are several tables or files."""

import re
from collections.abc import Callable
from posixpath import splitext
from typing import Any

from factory.authoring.copy_data import datasets, rules, sql
from factory.authoring.copy_data.answers import (
    DELIMITED,
    EXTENSIONS,
    Answers,
    End,
    Files,
    Item,
    Write,
)
from factory.authoring.copy_data.sql import IS_FIRST, WINDOW_END, WINDOW_START, parameter
from factory.authoring.copy_data.templates import Code, Part, expression, quoted, value
from factory.definitions import shapes
from factory.definitions.base import Json
from factory.definitions.kinds import DATASET, PIPELINE
from factory.definitions.siblings import Siblings
from factory.errors import Refused

Made = tuple[str, Json]  # a kind, and a document with its name
SOURCE, SINK = "source", "sink"
_LONG_AGO = "1900-01-01T00:00:00Z"
_QUERY_KEYS = {"tsql": "sqlReaderQuery", "oracle": "oracleReaderQuery"}


def documents(answers: Answers) -> list[Made]:
    """Two datasets and a pipeline."""
    for rule in (rules.of_destinations, rules.of_timing, rules.of_date_columns):
        if refusal := next(rule(answers), ""):
            raise Refused(refusal)
    return _Builder(answers).build()


def window_file(name: str, stamp: str) -> str:
    """What a window's file is called."""
    return f"_{stamp}".join(splitext(name))


def reading(end: End, files: Files, as_json: Callable[[str], Any] = value) -> Json:
    """The settings of a source that reads these files."""
    skipping = {"formatSettings": {"skipLineCount": end.skipped_lines}} if end.skipped_lines else {}
    return {"storeSettings": _choice_of(end, files, as_json), **skipping}


def _choice_of(end: End, files: Files, as_json: Callable[[str], Any]) -> Json:
    """The `storeSettings` that choose these files."""
    if files.name:
        return {"recursive": False}
    choice: Json = {"recursive": files.recursive}
    folder = datasets.place_of(end, files)["folder"]
    if (escaped := re.sub(r"[*?^]", r"^\g<0>", folder)) != folder:
        choice["wildcardFolderPath"] = as_json(escaped)
    return choice | {"wildcardFileName": as_json(files.wildcard or "*")}


class _Builder:
    def __init__(self, answers: Answers) -> None:
        self.answers = answers
        self.first = answers.items[0]
        self.has_file_per_window = (
            answers.incremental and bool(answers.source.dialect) and not answers.sink.dialect
        )
        rows = [self._row(item) for item in answers.items]
        used = [key for key in rows[0] if any(row[key] for row in rows)]
        self.rows = [{key: row[key] for key in used} for row in rows]
        self.loops = len(rows) > 1
        self.noun = "table" if answers.source.dialect else "file"

    def build(self) -> list[Made]:
        answers = self.answers
        source, reads = self._dataset(SOURCE, answers.source)
        sink, writes = self._dataset(SINK, answers.sink)
        copy = shapes.new_activity("Copy", f"Copy {self.noun}" if self.loops else "Copy data")
        copy |= {"inputs": [reads], "outputs": [writes]}
        copy["typeProperties"] = {}
        services = [
            {"name": end.service, "properties": {"type": end.service_type}}
            for end in (answers.source, answers.sink)
        ]
        shapes.settle_activity(copy, Siblings.of(dataset=[source, sink], linkedService=services))
        # Only now, as settling drops the settings that it takes for another connector's.
        _lay(copy["typeProperties"][SOURCE], self._source() | _staging(answers.source, "export"))
        _lay(copy["typeProperties"][SINK], self._sink() | _staging(answers.sink, "import"))
        properties: Json = {"activities": [self._loop(copy) if self.loops else copy]}
        if parameters := self._parameters():
            properties["parameters"] = parameters
        pipeline = {"name": answers.name, "properties": properties}
        return [(DATASET, source), (DATASET, sink), (PIPELINE, pipeline)]

    def _row(self, item: Item) -> Json:
        """What the ForEach is given for it."""
        answers = self.answers
        row: Json = {}
        for side, end, where in (
            (SOURCE, answers.source, item.source),
            (SINK, answers.sink, item.sink),
        ):
            row |= {side + key.title(): text for key, text in datasets.place_of(end, where).items()}
        if self.has_file_per_window:
            row["sinkFile"], row["extension"] = splitext(row["sinkFile"])
        row["dateColumn"] = item.date_column if answers.incremental else ""
        row["keys"] = list(item.keys) if answers.upserts else []
        return row

    def _part(self, key: str) -> Part:
        if key not in self.rows[0]:
            return ""
        return Code(f"item().{key}") if self.loops else str(self.rows[0][key])

    def _parameters(self) -> Json:
        parameters: Json = {}
        if self.loops:
            parameters[f"{self.noun}s"] = {"type": "Array", "defaultValue": self.rows}
        if self.answers.incremental:
            parameters |= {name: {"type": "String"} for name in (WINDOW_START, WINDOW_END)}
            if self.answers.with_older:
                parameters[IS_FIRST] = {"type": "Bool", "defaultValue": False}
        return parameters

    def _loop(self, copy: Json) -> Json:
        loop = shapes.new_activity("ForEach", f"For each {self.noun}")
        items = value(Code(parameter(f"{self.noun}s")))
        loop["typeProperties"] = {"items": items, "batchCount": 4, "activities": [copy]}
        return loop

    def _dataset(self, side: str, end: End) -> tuple[Json, Json]:
        """It, and the Copy's reference to it."""
        keys = [key.removeprefix(side).lower() for key in self.rows[0] if key.startswith(side)]
        place = {key: [self._part(side + key.title())] for key in keys}
        if end.dialect and any(datasets.needs_quotes(getattr(i, side)) for i in self.answers.items):
            place = {key: quoted(end.dialect, *parts) for key, parts in place.items()}
        if side == SINK and self.has_file_per_window:
            stamp = Code(f"formatDateTime({parameter(WINDOW_START)}, 'yyyyMMdd_HHmm')")
            place["file"] += ["_", stamp, self._part("extension")]
        is_given = {key: any(isinstance(p, Code) for p in parts) for key, parts in place.items()}
        given = {key: value(*parts) for key, parts in place.items() if is_given[key]}
        fixed = {key: value(*parts) for key, parts in place.items() if not is_given[key]}
        name = f"{self.answers.name}_{side}"
        reference: Json = {"referenceName": name, "type": "DatasetReference"}
        reference |= {"parameters": given} if given else {}
        return datasets.dataset(name, end, fixed, list(given)), reference

    def _source(self) -> Json:
        answers = self.answers
        if isinstance(self.first.source, Files):
            source = reading(answers.source, self.first.source)
            source["storeSettings"] |= self._modified()
            return source
        if not answers.incremental:
            return {}
        names = map(self._part, ("sourceSchema", "sourceTable", "dateColumn"))
        key = _QUERY_KEYS.get(answers.source.dialect, "query")
        return {key: value(*sql.window_query(answers, *names))}

    def _modified(self) -> Json:
        if not self.answers.incremental:
            return {}
        start = parameter(WINDOW_START)
        if self.answers.with_older:
            start = f"if({parameter(IS_FIRST)}, '{_LONG_AGO}', {start})"
        return {
            "modifiedDatetimeStart": value(Code(start)),
            "modifiedDatetimeEnd": value(Code(parameter(WINDOW_END))),
        }

    def _sink(self) -> Json:
        answers, end = self.answers, self.answers.sink
        if not end.dialect:
            sink: Json = {"storeSettings": {}}
            if not self.first.sink.name:
                sink["storeSettings"]["copyBehavior"] = "PreserveHierarchy"
            if end.format == DELIMITED:
                sink["formatSettings"] = {
                    "quoteAllText": True,
                    "fileExtension": EXTENSIONS[DELIMITED],
                }
            return sink
        sink = {}
        if end.dialect == "tsql" or not all(item.sink_exists for item in answers.items):
            sink["tableOption"] = "autoCreate"
        if answers.write is Write.REPLACE:
            names = map(self._part, ("sinkSchema", "sinkTable"))
            sink["preCopyScript"] = value(*sql.emptying(end.dialect, *names))
        if answers.upserts:
            keys = expression("@item().keys") if self.loops else list(map(value, self.first.keys))
            has_method = end.service_type.lower() == "azurepostgresql"
            sink |= {"writeMethod": "Upsert"} if has_method else {"writeBehavior": "upsert"}
            sink["upsertSettings"] = {"keys": keys}
        return sink


def _staging(end: End, way: str) -> Json:
    """Azure requires it of Snowflake."""
    command = {"type": f"Snowflake{way.title()}CopyCommand"}
    return {f"{way}Settings": command} if end.dialect == "snowflake" else {}


def _lay(settled: Json, settings: Json) -> None:
    for key, each in settings.items():
        settled[key] = settled[key] | each if isinstance(settled.get(key), dict) else each
