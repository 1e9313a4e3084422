from typing import TYPE_CHECKING

from factory.connectors import options
from factory.definitions.base import member
from runs.activities.tasks.data import check_to_read, dataset_of, warn_of_azure, workspace_for
from runs.engine.activity_types import Output, task

if TYPE_CHECKING:
    from runs.engine.task_context import TaskContext


@task("Lookup", check=check_to_read, marks_effects=True, billed_as="PipelineActivity")
def lookup(context: "TaskContext") -> Output:
    from factory.connectors.rows.sample import ALL_ROWS, sample

    first_only = options.flag(context.properties, "firstRowOnly", default=True)
    source = member(context.properties, "source") or {}
    as_text = options.flag(context.properties, "treatDecimalAsString")
    with workspace_for(context) as workspace:
        most, dataset = 1 if first_only else ALL_ROWS, dataset_of(context)
        rows = sample(dataset, source, most, workspace, spells_decimals=as_text).records
    if first_only:
        return {"firstRow": rows[0]} if rows else {}
    warn_of_azure(context, len(rows))
    return {"count": len(rows), "value": rows}
