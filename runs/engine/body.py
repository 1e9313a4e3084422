"""One pass through a list of activities: the pipeline's own, or a container's."""

from collections.abc import Sequence
from typing import Any

from factory.definitions.pipelines import MarkAs
from factory.expressions import NO_ITEM
from runs.engine import debug
from runs.engine.control_context import ControlContext
from runs.engine.execution import Execution
from runs.engine.outcomes import Outcome, judge, result_of, unmet_need
from runs.engine.plan import Node
from runs.engine.rerun.earlier import Earlier, as_before, passed_over
from runs.engine.rerun.staging import note_cleanups
from runs.models import ActivityRun, ActivityStatus


class Body:
    def __init__(
        self,
        execution: Execution,
        nodes: Sequence[Node],
        *,
        container: ControlContext | None = None,
        iteration: int = 0,
        item: Any = NO_ITEM,
        earlier: Earlier | None = None,
    ) -> None:
        self.execution = execution
        self.nodes = debug.reached(execution.run, nodes)
        self.container = container
        self.container_id = container.attempt.activity_run_id if container else None
        self.iteration = iteration
        self.item = item
        self.earlier = earlier
        self.attempts = execution.attempts(self.container_id, iteration)

    def advance(self) -> Outcome | None:
        """Move every activity on as far as it will go. Returns the outcome once all have ended."""
        results: dict[str, MarkAs] = {}
        for node in self.nodes:
            if node.key in self.attempts:
                ControlContext(self, node, self.attempts[node.key]).resume()
            elif all(key in results for key, _ in node.needs) and self.execution.may_start():
                self._reach(node, results)
            if (attempt := self.attempts.get(node.key)) and attempt.finished:
                results[node.key] = result_of(node, attempt)
        if len(results) < len(self.nodes):
            return None
        outcome = judge(self.nodes, results, self.attempts)
        if not outcome.failure:
            self.execution.run.handled_failures += list(results.values()).count(MarkAs.FAILED)
        return outcome

    def _reach(self, node: Node, results: dict[str, MarkAs]) -> None:
        activity, now = node.activity, self.execution.now
        attempt = ActivityRun(
            run_id=self.execution.run.run_id,
            container_id=self.container_id,
            iteration=self.iteration,
            name=activity.name,
            type=activity.type,
            status=ActivityStatus.IN_PROGRESS,
            started_at=now,
            secure_input=activity.policy.secure_input,
            secure_output=activity.policy.secure_output,
        )
        self.execution.add(attempt)
        earlier, version_id = self.earlier, self.execution.run.version_id
        # In a rerun, whatever follows an activity that had an effect anew is executed too.
        unmoved = (
            earlier is not None
            and not earlier.starts_at(node)
            and all(as_before(self.attempts[key]) for key, _ in node.needs)
        )
        before = earlier.attempt(node, version_id) if earlier and unmoved else None
        if unmet := unmet_need(node, results):
            key, conditions = unmet
            attempt.reason = (
                f"It runs when '{self.attempts[key].name}' is {' or '.join(conditions)}, "
                f"but that was {results[key]}."
            )
            attempt.finish(ActivityStatus.SKIPPED, now)
        elif activity.inactive:
            attempt.reason = f"It is inactive, and counts as {activity.on_inactive_mark_as}."
            attempt.finish(ActivityStatus.INACTIVE, now)
        else:
            ControlContext(self, node, attempt).start(before, may_keep=unmoved)
            if self.execution.batch.rehearsal and not attempt.finished:
                note_cleanups(self, node, attempt)
        if unmoved and passed_over(attempt) and (before is None or passed_over(before)):
            attempt.state = {"before": {}}

    def inner(
        self,
        container: ControlContext,
        name: str,
        iteration: int,
        item: Any,
        earlier: Earlier | None,
    ) -> "Body":
        return Body(
            self.execution,
            container.node.bodies.get(name, ()),
            container=container,
            iteration=iteration,
            item=self.item if item is NO_ITEM else item,
            earlier=earlier,
        )

    def find(self, key: str) -> ActivityRun | None:
        """The attempt that `activity('x')` means here: the one of the current iteration."""
        found = self.execution.search(self.attempts, key)
        return found or (self.container.body.find(key) if self.container else None)
