from datetime import timedelta
from typing import TYPE_CHECKING

from factory.connectors import options
from factory.connectors.files import datasets
from factory.connectors.files.stores.connect import open_dataset
from factory.connectors.resolve import Dataset
from factory.definitions.base import Json, member
from runs.activities.tasks.data import check_to_list, dataset_of
from runs.engine.activity_types import Later, Output, task

if TYPE_CHECKING:
    from runs.engine.task_context import TaskContext


@task("Validation", check=check_to_list, own_timeout=timedelta(hours=12), marks_effects=True)
def validation(context: "TaskContext") -> Output | Later:
    seconds = min(max(options.number(context.properties, "sleep", default=10), 1), 7 * 86400)
    if awaited := _awaited(dataset_of(context), context.properties):
        return Later(seconds, f"Waiting for {awaited}")
    return {"exists": True}


def _awaited(dataset: Dataset, properties: Json) -> str | None:
    if not datasets.has_files(dataset):
        exists = datasets.tables_for(dataset).columns(dataset) is not None
        return None if exists else f"the table of the dataset '{dataset.name}' to exist"
    minimum = options.number(properties, "minimumSize")
    with open_dataset(dataset) as store:
        path = datasets.path_of(dataset, store)
        entry, where = store.find(path), store.describe(path)
        if entry is None:
            return f"{where} to exist"
        if not entry.is_folder:
            return f"{where} to reach {minimum:,} bytes" if entry.size < minimum else None
        if member(properties, "childItems") is None:
            return None
        wanted = options.flag(properties, "childItems")
        if any(store.children(path)) != wanted:
            return f"{where} to {'hold something' if wanted else 'be empty'}"
    return None
