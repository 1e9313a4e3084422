"""Decides whether an activity keeps its earlier result."""

import uuid
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from factory.definitions import kinds
from factory.definitions.documents import walk
from factory.definitions.references import references_in
from factory.definitions.times import iso
from factory.expressions import Chance, ExpressionError
from factory.models import document_of, key_of
from runs.engine import activity_types, dispatch, effects
from runs.engine.activity_types import ActivityError, Control, Task
from runs.engine.rerun import appends, children, earlier
from runs.engine.rerun.recovery import same
from runs.models import ActivityRun, ActivityStatus

if TYPE_CHECKING:
    from runs.engine.control_context import ControlContext

FAILURES = {ActivityStatus.FAILED, ActivityStatus.TIMED_OUT}
RESULT = ["input", "output", "error", "warnings", "user_properties", "linked_service_name"]
MARKS = ["effect", "sole_copy"]


def begin(context: "ControlContext") -> bool:
    """For an activity that depends on nothing new. Returns whether it has kept its result."""
    before, kind = context.before, activity_types.find(context.activity.type)
    mocked = bool(context.mock or (before and before.mocked))
    control = kind if isinstance(kind, Control) and not mocked else None
    # These are gone through again, to reach what is inside and to rebuild the variables.
    traversed = control is not None and (control.container or control.replayed)
    if before and not traversed and _may_keep(context) and _is_unchanged(context, before):
        _keep(context, before)
        return True
    if before and isinstance(kind, Task) and before.status != ActivityStatus.SUCCEEDED:
        # As a retry does, it gives its files the names that the attempt before it gave them.
        context.state["first"] = (before.state or {}).get("first", str(before.activity_run_id))
        if effects.is_in_doubt(before) and not effects.is_harmless(before, context.run):
            context.state["doubt"] = before.effect
    if control:
        context.state["before"] = {"id": None, "status": ActivityStatus.SUCCEEDED}
        if before:
            context.state["before"] = {
                "id": str(before.activity_run_id),
                "status": before.status,
                "keepFailures": _may_keep(context) or _keeps_failures(context),
                "reused": before.reused,
            }
            context.state["kept"] = _origin(before)
        context.state["differs"] = not (before and traversed)
    return False


def follow(context: "ControlContext") -> None:
    """After each call of an activity, in any run."""
    if context.first and context.chance.drawn:  # for a rerun to tell what has really changed
        context.state.setdefault("chance", context.chance.drawn)
    if context.attempt.finished and "before" in (context.attempt.state or {}):
        _conclude(context)


def _conclude(context: "ControlContext") -> None:
    attempt, state = context.attempt, context.state
    before = state["before"]
    if context.node.bodies and before["id"]:
        earlier.follow_container(context)
    failed = attempt.status != ActivityStatus.SUCCEEDED
    if attempt.status != before.get("status") or (failed and not before["keepFailures"]):
        state["anew"] = True
    attempt.reused = not (state.get("anew") or state.get("differs"))
    appends.restore_order(context)
    state["before"] = {key: value for key, value in before.items() if key != "matches"}


def evaluated(context: "ControlContext", compute: Callable[[], Any], field: str = "input") -> Any:
    """The earlier attempt's `field` if it still holds, or else what `compute` gives."""
    before = context.before
    if not before:
        return compute()
    # A child goes on where it stopped, so it must not take a new time or id for a new argument.
    continues = before.type == "ExecutePipeline" and "pipelineRunId" in (before.state or {})
    if continues or context.state.get("differs") is False:
        wanted = continues or _may_keep(context) or _left_work(context, before)
        holds = wanted and _gives_again(context, before, compute, getattr(before, field))
        if holds or continues:
            context.state["ids"] = _ids(context, before)
            context.chance = Chance(*(before.state or {}).get("chance", ()))
        if holds:
            return getattr(before, field)
        if continues:
            context.pipeline_values = context.pipeline_values | context.state["ids"]
        context.state["differs"] = True
    return compute()


def _left_work(context: "ControlContext", before: ActivityRun) -> bool:
    """Whether a container that did not succeed has to finish what it began, whatever the time is.

    A branch in which only a Fail activity failed was a refusal, and its question is asked again.
    """
    if before.type == "ForEach" or before.status == ActivityStatus.CANCELLED:
        return bool(context.node.bodies)
    inside = ActivityRun.objects.filter(container_id=before.activity_run_id, status__in=FAILURES)
    return bool(context.node.bodies) and inside.exclude(type="Fail").exists()


def _keeps_failures(context: "ControlContext") -> bool:
    return context.body.earlier is not None and context.body.earlier.keep_failures


def _may_keep(context: "ControlContext") -> bool:
    status = context.before.status if context.before else None
    return status == ActivityStatus.SUCCEEDED or (status in FAILURES and _keeps_failures(context))


def _is_unchanged(context: "ControlContext", before: ActivityRun) -> bool:
    state, mock = before.state or {}, context.mock
    if before.mocked != (mock is not None) or context.node.paces:
        return False
    if mock and not same([mock.output, mock.error], [state.get("output"), state.get("error")]):
        return False
    if mock and context.node.bodies:
        return True
    is_task = not mock and isinstance(activity_types.find(before.type), Task)

    def request() -> Any:
        properties = context.evaluate(context.activity.type_properties)
        return [properties, dispatch.references(context) if is_task else None]

    asked = [before.input, state.get("references")]
    unasked = before.input is None or (is_task and "references" not in state)
    if not _gives_again(context, before, request, None if unasked else asked):
        return False
    if before.type == "ExecutePipeline" and not mock:
        # A debug run has compared its children's definitions before it started.
        return context.run.is_debug or children.is_intact(context, before)
    return not _definitions_read_a_change(context, asked)


def _gives_again(
    context: "ControlContext", before: ActivityRun, compute: Callable[[], Any], value: Any
) -> bool:
    """Whether `compute` gives `value` with the earlier attempt's clock, dice and run ids.

    A `value` of None means that the earlier attempt's expressions failed.
    """
    state, recovery = before.state or {}, context.run.recovery
    own = context.chance, context.pipeline_values
    context.chance = Chance(*state.get("chance", ()))
    context.pipeline_values = context.pipeline_values | _ids(context, before)
    try:
        if same(compute(), value):
            return True
        # Where these were not recorded there is no telling, unless nothing at all has changed.
        unrecorded = (context.chance.drawn and "chance" not in state) or (
            before.reused and "kept" not in state
        )
        changed = recovery["changed"] or recovery.get("edited")
        return bool(unrecorded) and value is not None and not changed
    except (ExpressionError, ActivityError):
        return value is None and "differs" not in context.state
    finally:
        context.chance, context.pipeline_values = own


def _ids(context: "ControlContext", before: ActivityRun) -> dict[str, Any]:
    own = {
        "RunId": str(before.run_id),
        "TriggeredByPipelineRunId": context.run.recovery.get("parent"),
    }
    return (before.state or {}).get("ids") or own


def _origin(before: ActivityRun) -> dict[str, Any]:
    if before.reused and "kept" in (before.state or {}):
        return dict(before.state["kept"])
    assert before.started_at
    assert before.ended_at
    return {
        "PipelineRunId": str(before.run_id),
        "ActivityRunId": str(before.activity_run_id),
        "ExecutionStartTime": iso(before.started_at),
        "ExecutionEndTime": iso(before.ended_at),
        "Duration": int((before.ended_at - before.started_at).total_seconds()),
    }


def _keep(context: "ControlContext", before: ActivityRun) -> None:
    attempt = context.attempt
    for field in RESULT + MARKS:
        setattr(attempt, field, getattr(before, field))
    attempt.secure_input |= before.secure_input
    attempt.secure_output |= before.secure_output
    attempt.mocked, attempt.reused = before.mocked, True
    attempt.state = {**(before.state or {}), "ids": _ids(context, before), "kept": _origin(before)}
    attempt.finish(ActivityStatus(before.status), context.now)


def _definitions_read_a_change(context: "ControlContext", asked: Any) -> bool:
    """Datasets and linked services can read `pipeline()` themselves, out of the loop's sight."""
    changed = context.run.recovery["changed"]
    named = [(each.kind, key_of(each.name)) for each in references_in(asked)] if changed else []
    for kind, key in named:
        if kind != kinds.PIPELINE and (found := context.run.definition(kind, key)):
            expressions, further = _contents(found.version_id)
            if any(name in expressions for name in changed):
                return True
            named += [each for each in further if each not in named]
    return False


@lru_cache(maxsize=256)
def _contents(version_id: uuid.UUID) -> tuple[str, list[tuple[str, str]]]:
    """A definition's expressions that mention `pipeline`, and the definitions that it names."""
    document = document_of(version_id)
    texts = (key_of(value) for _, value in walk(document) if isinstance(value, str))
    expressions = " ".join(text for text in texts if "@" in text and "pipeline" in text)
    return expressions, [(each.kind, key_of(each.name)) for each in references_in(document)]
