"""Finds what an activity did in the earlier run, and follows what has changed since.

In a rerun, an attempt's `state` may have these members:

- `before`: it began with all that it depends on as before. Facts about its earlier attempt.
- `differs`: its result is not the earlier one, which matters only to those that read it.
- `anew`: the world may have changed, so all that depends on it runs again.
- `kept`: the attempt that first gave its result.
- `doubt`: an effect that its earlier attempt may have had.
- `cleanups`: kept Copies whose files a Delete may have removed since, with that Delete and
  whether it named the very same place.
"""

import uuid
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.db.models import Q

from factory.models import key_of
from runs.engine.batch import stored
from runs.engine.plan import Node
from runs.engine.rerun.edits import reaches_outside, rewired
from runs.engine.rerun.recovery import spelling
from runs.models import ActivityRun, ActivityStatus, PipelineRun, RunStatus

if TYPE_CHECKING:
    from runs.engine.body import Body
    from runs.engine.control_context import ControlContext


@dataclass
class Earlier:
    """The same pass through the same list of activities, in the run that is being recovered."""

    recovery: dict[str, Any]
    keep_failures: bool
    container_id: str | None = None
    iteration: int = 0

    def starts_at(self, node: Node) -> bool:
        return node.key == key_of(self.recovery["fromActivity"] or "")

    def attempt(self, node: Node, version_id: uuid.UUID) -> ActivityRun | None:
        attempt = self.attempts.get(node.key)
        if attempt is None:
            return self._inherited(node, version_id)
        moved = node.key in rewired(attempt.run_id, version_id)
        return attempt if attempt.type == node.activity.type and not moved else None

    def _inherited(self, node: Node, version_id: uuid.UUID) -> ActivityRun | None:
        """What a cancelled rerun could have kept, if it had come to the activity."""
        if (prior := self._prior) is None:
            return None
        start = key_of(prior.recovery["fromActivity"] or "")
        ahead = [attempt for key, attempt in self.attempts.items() if key in node.visible]
        if start in {node.key, *node.visible, *node.inner_keys} or not all(map(as_before, ahead)):
            return None
        return prior.attempt(node, version_id)

    @cached_property
    def _prior(self) -> "Earlier | None":
        """The pass that this one was itself recovering, if it was cancelled or ran one activity."""
        if not self.container_id:
            cut_short = Q(status=RunStatus.CANCELLED) | Q(is_debug=True)
            run = PipelineRun.objects.filter(cut_short, run_id=self.recovery["of"])
            return next(map(of_run, run.only("recovery")), None)
        rows = ActivityRun.objects.filter(
            activity_run_id=self.container_id, status=ActivityStatus.CANCELLED
        )
        # An Until notes only at the end of an iteration whether the next may be kept.
        for container in rows.exclude(type="Until").only("state", "run"):
            recovery = PipelineRun.objects.values_list("recovery", flat=True)
            return _within(
                container.state or {}, recovery.get(run_id=container.run_id), self.iteration
            )
        return None

    @cached_property
    def attempts(self) -> dict[str, ActivityRun]:
        if self.container_id:
            rows = ActivityRun.objects.filter(container_id=self.container_id)
        else:
            rows = ActivityRun.objects.filter(run=self.recovery["of"], container_id=None)
        latest_last = rows.filter(iteration=self.iteration).defer("input", "output").order_by("id")
        return {key_of(attempt.name): attempt for attempt in latest_last}


def of_run(run: PipelineRun) -> Earlier | None:
    if not run.recovery:
        return None
    keep_failures = bool(run.recovery["fromActivity"] or run.recovery.get("keepFailures"))
    return Earlier(run.recovery, keep_failures)


def as_before(attempt: ActivityRun) -> bool:
    """Whether those that depend on this finished attempt may keep their results."""
    state = attempt.state or {}
    return attempt.reused or ("before" in state and not state.get("anew"))


def match_items(loop: "ControlContext", items: list[Any], *, in_order: bool) -> None:
    """Pair a ForEach's items with the earlier ones by value, so that one can be left out."""
    before = loop.state.get("before", {})
    if not (before.get("id") and loop.state.get("differs")):
        return
    earlier = (stored(uuid.UUID(before["id"]), "input") or {}).get("items")
    places: dict[str, list[int]] = defaultdict(list)
    for place, item in enumerate(earlier if isinstance(earlier, list) else ()):
        places[spelling(item)].append(place)
    matches: list[int | None] = []
    last: dict[str, int] = {}
    for key in map(spelling, items):
        order = "" if in_order else key
        later = bisect_right(places[key], last.get(order, -1))
        if later < len(places[key]):
            last[order] = places[key][later]
        matches.append(last[order] if later < len(places[key]) else None)
    loop.state["before"] = {**before, "matches": matches}


def inside(container: "ControlContext", iteration: int) -> Earlier | None:
    # Unlike the items of a ForEach, each iteration of an Until follows from the one before.
    if container.activity.type == "Until" and container.state.get("anew"):
        return None
    return _within(container.state, container.run.recovery, iteration)


def _within(state: dict[str, Any], recovery: dict[str, Any], iteration: int) -> Earlier | None:
    before = state.get("before", {})
    if not before.get("id"):
        return None
    match = before["matches"][iteration] if "matches" in before else iteration
    if match is None:
        return None
    return Earlier(recovery, before["keepFailures"], before["id"], match)


def follow_pass(container: "ControlContext", body: "Body") -> None:
    """Note what a finished pass through the container's activities has changed."""
    state, attempts = container.state, body.attempts
    if "before" not in state:
        return
    earlier = body.earlier.attempts if body.earlier else {}
    state["met"] = state.get("met", 0) + len(attempts.keys() & earlier.keys())
    if not all(
        each.reused or (passed_over(each) and as_before(each)) for each in attempts.values()
    ):
        state["differs"] = True
    if not all(map(as_before, attempts.values())) and (body.earlier or _has_effects(container)):
        state["anew"] = True


def follow_container(container: "ControlContext") -> None:
    """Note the earlier activities that a finished container no longer came to."""
    rows = ActivityRun.objects.filter(container_id=container.state["before"]["id"])
    if rows.values("iteration", "name").distinct().count() > container.state.get("met", 0):
        container.state["anew" if _has_effects(container) else "differs"] = True


def passed_over(attempt: ActivityRun) -> bool:
    return attempt.status in (ActivityStatus.SKIPPED, ActivityStatus.INACTIVE)


def _has_effects(container: "ControlContext") -> bool:
    return any(map(reaches_outside, container.node.walk()))
