from typing import TYPE_CHECKING

from factory.connectors import options
from factory.definitions.base import member
from runs.activities.tasks.data import dataset_of, missing_to_read, workspace_for
from runs.engine.activity_types import Output, task

if TYPE_CHECKING:
    from runs.engine.task_context import TaskContext

MAX_ROWS = 5000


@task("Lookup", missing=missing_to_read)
def lookup(context: "TaskContext") -> Output:
    from factory.connectors.rows.sample import sample

    first_only = options.flag(context.properties, "firstRowOnly", default=True)
    source = member(context.properties, "source") or {}
    with workspace_for(context) as workspace:
        rows = sample(
            dataset_of(context), source, 1 if first_only else MAX_ROWS + 1, workspace
        ).records
    if first_only:
        return {"firstRow": rows[0]} if rows else {}
    if len(rows) > MAX_ROWS:
        context.warnings.append(
            f"The source has more than {MAX_ROWS:,} rows. The rest were dropped."
        )
    return {"count": len(rows[:MAX_ROWS]), "value": rows[:MAX_ROWS]}
