"""Script, and the activities that call a stored procedure."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from factory.catalog.registry import NoConnector
from factory.connectors import options
from factory.connectors.databases import kinds
from factory.connectors.http.properties import read_seconds
from factory.connectors.resolve import LinkedService
from factory.definitions.base import member
from factory.definitions.pipelines import Activity
from runs.engine.activity_types import MAX_OUTPUT_BYTES, ActivityError, Finder, Output, task
from runs.engine.task_context import TaskContext

if TYPE_CHECKING:
    from factory.connectors.databases.session import Result

MAX_ROWS = 5000
MAX_ROW_BYTES = MAX_OUTPUT_BYTES * 3 // 4  # leaves room for the log and the parameters
MAX_LOG_CHARACTERS = 100_000


def missing(activity: Activity, find: Finder) -> Iterator[str]:
    name = options.text(activity.linked_service_name, "referenceName")
    kind = options.text(find("linkedService", name), "type")
    if kind and not kinds.connectable(kind):
        yield NoConnector(name, kind, "a database")


def missing_pool(activity: Activity, find: Finder) -> Iterator[str]:
    name = options.text(_pool_of(activity), "referenceName")
    if not find("linkedService", name):
        yield f"The SQL pool '{name}' needs a linked service of the same name to stand for it."


def _pool_of(activity: Activity | None) -> Any:
    return member(activity.model_extra if activity else None, "sqlPool")


@task("Script", missing=missing)
def script(context: TaskContext) -> Output:
    from factory.connectors.databases import scripts, values
    from factory.connectors.databases.opening import connect
    from factory.connectors.databases.session import ScriptOutput

    blocks = member(context.properties, "scripts")
    if not isinstance(blocks, list):
        raise ActivityError("'scripts' must be an array of {type, text}.", retryable=False)
    service = context.resolver.linked_service(context.linked_service, "SqlServer")
    results, outcome, returned = _ResultSets(), ScriptOutput(), Output()
    timeout = read_seconds(context.properties, "scriptBlockExecutionTimeout", 0)
    with connect(service, timeout) as session:
        for block in context.resolver.reveal(blocks):
            session.allow(timeout)
            is_query = options.choice(block, "type", among=("Query", "NonQuery")) == "Query"
            outcome.on_result = results.add if is_query else _discard
            parameters = scripts.read_parameters(member(block, "parameters"))
            scripts.run(session, options.text(block, "text"), parameters, outcome)
            returned |= {
                p.name: values.json_value(p.variable.value) for p in parameters if p.is_output
            }
    log = "\n".join(outcome.log)
    if results.truncated:
        context.warnings.append(
            f"Rows past {MAX_ROWS:,}, or past the limit on output, were dropped."
        )
    return {
        "resultSetCount": len(results.sets),
        "recordsAffected": outcome.records_affected,
        "resultSets": results.sets,
        "outputParameters": returned,
        "outputLogs": log[:MAX_LOG_CHARACTERS],
        "outputLogsLocation": "",
        "outputTruncated": results.truncated or len(log) > MAX_LOG_CHARACTERS,
    }


@task("SqlServerStoredProcedure", missing=missing)
def stored_procedure(context: TaskContext) -> Output:
    return _call(context, context.resolver.linked_service(context.linked_service, "SqlServer"))


@task("SqlPoolStoredProcedure", missing=missing_pool)
def pool_procedure(context: TaskContext) -> Output:
    activity = next(
        (each for each in context.run.pipeline.walk() if each.name == context.attempt.name), None
    )
    return _call(context, context.resolver.sql_pool(_pool_of(activity)))


def _call(context: TaskContext, service: LinkedService) -> Output:
    from factory.connectors.databases import scripts
    from factory.connectors.databases.opening import connect
    from factory.connectors.databases.session import ScriptOutput

    given = context.resolver.reveal(member(context.properties, "storedProcedureParameters"))
    arguments = {each.name: each.variable for each in scripts.read_parameters(given)}
    with connect(service) as session:
        name = options.text(context.properties, "storedProcedureName")
        scripts.call(session, name, arguments, ScriptOutput(_discard))
    return {}


def _discard(result: "Result") -> None:
    """Reads to the end, since a query does its work, and meets its errors, as it is read."""
    for _ in result.batches:
        pass


@dataclass
class _ResultSets:
    sets: list[Output] = field(default_factory=list)
    truncated: bool = False
    count: int = 0
    size: int = 0

    def add(self, result: "Result") -> None:
        from factory.connectors.databases.reading import unique
        from factory.connectors.databases.values import json_value

        names, rows = unique(result.names), list[Output]()
        for row in (row for batch in result.batches for row in batch):
            record = dict(zip(names, map(json_value, row), strict=True))
            self.count, self.size = self.count + 1, self.size + len(json.dumps(record)) + 2
            if self.count > MAX_ROWS or self.size > MAX_ROW_BYTES:
                self.truncated = True
                break
            rows.append(record)
        if len(self.sets) < MAX_ROWS:
            self.sets.append({"rowCount": len(rows), "rows": rows})
