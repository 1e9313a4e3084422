"""Keeps a debug run to the part of its pipeline that was asked for. See `runs.debugging`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from factory.models import key_of
from runs.engine.activity_types import ActivityError
from runs.engine.plan import Node
from runs.engine.rerun.edits import reaches_outside
from runs.models import PipelineRun

if TYPE_CHECKING:
    from runs.engine.control_context import ControlContext

NO_RESULT = "NoEarlierResult"


def reached(run: PipelineRun, nodes: Sequence[Node]) -> Sequence[Node]:
    """Those that come before the run's breakpoint, if it has one."""
    keys = set((run.debug or {}).get("reach", ()))
    return [node for node in nodes if node.key in keys] if keys else nodes


def stops_inside(container: "ControlContext") -> bool:
    """Such an Until goes round once: what would end it may lie beyond the breakpoint."""
    return key_of((container.run.debug or {}).get("until", "")) in container.node.inner_keys


def refuse_other_effects(context: "ControlContext") -> None:
    """Where one activity runs again, nothing else may be executed that has an effect."""
    run, node = context.run, context.node
    if not (run.debug and (executed := run.debug.get("only"))):
        return
    if run.error_code == NO_RESULT:
        raise ActivityError("An activity before it has no result to reuse.", NO_RESULT)
    if node.key not in executed and reaches_outside(node) and not context.attempt.mocked:
        run.error_code = NO_RESULT
        name = node.activity.name
        raise ActivityError(
            f"'{name}' would now do something else than it did in the latest debug run."
            if context.before and context.before.output is not None
            else f"The latest debug run has no result of '{name}' that still holds.",
            NO_RESULT,
        )
