from typing import TYPE_CHECKING

from factory.connectors import options
from factory.definitions.base import member
from runs.activities.base import Output, task
from runs.activities.data import dataset_of, missing_to_read, workspace_for

if TYPE_CHECKING:
    from runs.engine.job import Job

MAX_ROWS = 5000


@task("Lookup", missing=missing_to_read)
def lookup(job: "Job") -> Output:
    from factory.connectors.reading import sample

    first_only = options.flag(job.properties, "firstRowOnly", default=True)
    source = member(job.properties, "source") or {}
    with workspace_for(job) as workspace:
        rows = sample(dataset_of(job), source, 1 if first_only else MAX_ROWS + 1, workspace).records
    if first_only:
        return {"firstRow": rows[0]} if rows else {}
    if len(rows) > MAX_ROWS:
        job.warnings.append(f"The source has more than {MAX_ROWS:,} rows. The rest were dropped.")
    return {"count": len(rows[:MAX_ROWS]), "value": rows[:MAX_ROWS]}
