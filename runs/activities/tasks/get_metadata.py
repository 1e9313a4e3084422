import hashlib
from base64 import b64encode
from datetime import datetime
from typing import TYPE_CHECKING, Any

from factory.connectors.files import datasets
from factory.connectors.files.selection import modified_within
from factory.connectors.files.stores.base import CHUNK, Entry, Store
from factory.connectors.files.stores.connect import open_dataset
from factory.connectors.resolve import Dataset
from factory.connectors.rows import types
from factory.connectors.rows.base import Column
from factory.definitions.base import member
from factory.definitions.times import iso
from factory.expressions.foreseeing import is_unknown
from runs.activities.tasks.data import check_to_list, dataset_of, workspace_for
from runs.engine.activity_types import ActivityError, Output, task
from runs.engine.prospect import Prospect

if TYPE_CHECKING:
    from runs.engine.task_context import TaskContext

OF_ANY = ("exists", "itemName", "itemType", "created", "lastModified")
OF_COLUMNS = ("structure", "columnCount")
OF_FILES = ("size", "contentMD5", *OF_COLUMNS)
FIELDS = {name.lower(): name for name in (*OF_ANY, *OF_FILES, "childItems")}


def check(context: Prospect) -> None:
    dataset = check_to_list(context)
    if not is_unknown(member(context.properties, "fieldList")):
        fields = _fields(context.properties)
        if dataset and not datasets.has_files(dataset):
            _allow_of_table(dataset, fields)
        if dataset and (set(fields) & set(OF_COLUMNS) or not datasets.has_files(dataset)):
            context.resolver.check_rows(dataset, None)


@task("GetMetadata", check=check, marks_effects=True, billed_as="PipelineActivity")
def get_metadata(context: "TaskContext") -> Output:
    fields = _fields(context.properties)
    dataset = dataset_of(context)
    facts = (_of_path if datasets.has_files(dataset) else _of_table)(context, dataset, fields)
    return {name: facts[name] for name in fields if name in facts}


def _fields(properties: Output) -> list[str]:
    written = member(properties, "fieldList")
    names = [str(name).lower() for name in written] if isinstance(written, list) else []
    if not names or any(name not in FIELDS for name in names):
        raise ActivityError(f"fieldList must be a list of these: {', '.join(FIELDS.values())}.")
    return [FIELDS[name] for name in names]


def _allow_of_table(dataset: Dataset, fields: list[str]) -> None:
    _allow(fields, ("exists", *OF_COLUMNS), f"The dataset '{dataset.name}' is a table")


def _of_table(context: "TaskContext", dataset: Dataset, fields: list[str]) -> Output:
    _allow_of_table(dataset, fields)
    columns = datasets.tables_for(dataset).columns(dataset)
    if columns is None and "exists" not in fields:
        raise ActivityError(f"The table of the dataset '{dataset.name}' does not exist.")
    return {"exists": False} if columns is None else {"exists": True, **_structure(columns)}


def _of_path(context: "TaskContext", dataset: Dataset, fields: list[str]) -> Output:
    settings = member(context.properties, "storeSettings") or {}
    with open_dataset(dataset, settings) as store:
        path = datasets.path_of(dataset, store)
        entry = store.find(path)
        if entry is None or not (entry.is_folder or modified_within(entry, settings)):
            if "exists" in fields:
                return {"exists": False}
            if entry:
                raise ActivityError(f"{store.describe(path)} was not modified in the given period.")
            raise store.not_found(path)
        facts: Output = {
            "exists": True,
            "itemName": entry.name,
            "itemType": _type(entry),
            "created": _time(entry.created or entry.modified),
            "lastModified": _time(entry.modified),
        }
        if entry.is_folder:
            _allow(fields, (*OF_ANY, "childItems"), f"{store.describe(path)} is a folder")
            if "childItems" in fields:
                facts["childItems"] = _children(store, path, settings)
            return facts
        _allow(fields, (*OF_ANY, *OF_FILES), f"{store.describe(path)} is a file")
        facts["size"] = entry.size
        if "contentMD5" in fields:
            facts["contentMD5"] = entry.md5 or _md5(store, path)
    if set(fields) & set(OF_COLUMNS):
        facts |= _structure(_columns(context, dataset))
    return facts


def _allow(fields: list[str], allowed: tuple[str, ...], subject: str) -> None:
    if others := [name for name in fields if name not in allowed]:
        raise ActivityError(f"{subject}, so it has no {' or '.join(others)}.")


def _children(store: Store, path: str, settings: Any) -> list[Output]:
    entries = sorted(store.children(path), key=lambda entry: entry.name)
    if any(member(settings, key) for key in ("modifiedDatetimeStart", "modifiedDatetimeEnd")):
        entries = [
            each for each in entries if not each.is_folder and modified_within(each, settings)
        ]
    return [{"name": entry.name, "type": _type(entry)} for entry in entries]


def _columns(context: "TaskContext", dataset: Dataset) -> list[Column]:
    from factory.connectors.rows.sample import sample

    source = {"formatSettings": member(context.properties, "formatSettings")}
    with workspace_for(context) as workspace:
        return sample(dataset, source, 0, workspace, flat=True).columns


def _structure(columns: list[Column]) -> Output:
    structure = [{"name": each.name, "type": types.to_interim(each.type)} for each in columns]
    return {"structure": structure, "columnCount": len(columns)}


def _md5(store: Store, path: str) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    with store.open(path) as file:
        while chunk := file.read(CHUNK):
            digest.update(chunk)
    return b64encode(digest.digest()).decode()


def _type(entry: Entry) -> str:
    return "Folder" if entry.is_folder else "File"


def _time(moment: datetime | None) -> str | None:
    return iso(moment.replace(microsecond=0)) if moment else None
