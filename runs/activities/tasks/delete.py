import csv
from typing import TYPE_CHECKING

from factory.connectors import options
from factory.connectors.errors import PathNotFound
from factory.connectors.files import datasets
from factory.connectors.files.blanks import FILTERS, blank_setting
from factory.connectors.files.selection import Selection, select
from factory.connectors.files.stores.connect import open_dataset
from factory.connectors.resolve import Dataset
from factory.connectors.rows.rejects import publish_log
from factory.connectors.rows.sources import store_settings
from factory.definitions.base import member
from runs.activities.tasks.data import check_to_list, dataset_of, workspace_for
from runs.engine.activity_types import ActivityError, Output, task
from runs.engine.prospect import Prospect

if TYPE_CHECKING:
    from runs.engine.task_context import TaskContext


def check(context: Prospect) -> None:
    if dataset := check_to_list(context, changes=True):
        _refuse_table(dataset)
    where = member(context.properties, "logStorageSettings", "linkedServiceName")
    if where and options.flag(context.properties, "enableLogging"):
        context.resolver.check_named(where, context.resolver.check_store)


@task("Delete", check=check, marks_effects=True, billed_as="PipelineActivity")
def delete(context: "TaskContext") -> Output:
    dataset = dataset_of(context)
    _refuse_table(dataset)
    if key := blank_setting(dataset, context.activity.type_properties, context.properties):
        raise ActivityError(
            f"Nothing was deleted: the expression for {key} came out empty, wholly or in part, so "
            f"more of the dataset '{dataset.name}' would go. If that is meant, leave {key} out"
            f"{', or set wildcardFileName to *' if key in datasets.NAME_KEYS else ''}.",
            retryable=False,
        )
    settings = store_settings(dataset, context.properties)
    recursive = options.flag(settings, "recursive")
    with open_dataset(dataset, settings, changes=True) as store:
        try:
            chosen = select(
                store, datasets.location_of(dataset, store), settings, recursive=recursive
            )
        except PathNotFound as error:
            context.warnings.append(f"Nothing was deleted. {error.message}")
            chosen = Selection([], "", is_named=True)
        if not (chosen.base or chosen.is_named or chosen.is_wildcard):
            # More likely a parameter that came empty than a wish to lose everything.
            raise ActivityError(
                f"The dataset '{dataset.name}' names no container, folder or file. To delete all "
                f"of {store.describe('')}, set wildcardFileName to *."
            )
        for count, each in enumerate(chosen.files, 1):
            context.before_effect("to delete files")
            store.delete(each.entry.path)
            context.progress = {"filesDeleted": count}
        # With a filter only files go, and their folders stay.
        is_filtered = any(member(settings, key) for key in FILTERS)
        if recursive and not (chosen.is_named or chosen.is_wildcard or is_filtered):
            store.delete_folder(chosen.base)
    output = {
        "datasetName": dataset.name,
        "type": dataset.service.type,
        "recursive": recursive,
        "isWildcardUsed": chosen.is_wildcard,
        "maxConcurrentConnections": options.number(settings, "maxConcurrentConnections", default=1),
        "filesDeleted": len(chosen.files),
    }
    where = member(context.properties, "logStorageSettings")
    if where and options.flag(context.properties, "enableLogging"):
        output["logPath"] = _log(context, where, chosen)
    return output


def _refuse_table(dataset: Dataset) -> None:
    if not datasets.has_files(dataset):
        raise ActivityError(f"Delete works on files, and '{dataset.name}' is a {dataset.type}.")


def _log(context: "TaskContext", where: Output, chosen: Selection) -> str:
    with workspace_for(context) as workspace:
        with (file := workspace.file()).open("w", encoding="utf-8", newline="") as lines:
            log = csv.writer(lines)
            log.writerow(("Name", "Category", "Status", "Error"))
            log.writerows((each.entry.path, "File", "Deleted", "") for each in chosen.files)
        return publish_log(
            file, where, f"{context.attempt.activity_run_id}/deleted.csv", context.resolver
        )
