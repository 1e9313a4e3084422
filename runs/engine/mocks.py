"""Plays a mock in place of an activity."""

from typing import TYPE_CHECKING

from factory.definitions.base import member
from factory.definitions.masks import refuse_unset
from factory.definitions.secrets import mask, secret_values, unset_secrets
from factory.expressions import ExpressionError, to_text
from factory.models import key_of
from runs.engine.activity_types import ActivityError, Later, Output, Task
from runs.models import ActivityRun

if TYPE_CHECKING:
    from runs.engine.control_context import ControlContext

# A test's own mocks, by the keys of pipeline and activity. They run as tasks, so policies apply.
scripted: dict[tuple[str, str], Task] = {}


def script_of(attempt: ActivityRun) -> Task | None:
    return scripted.get((attempt.run.pipeline_key, key_of(attempt.name))) if scripted else None


def advance(context: "ControlContext") -> Output | Later:
    if context.first and (mock := context.mock):
        refuse_unset("The mock", unset_secrets({"output": mock.output, "error": mock.error}))
        _record_input(context)
        context.state.update(output=mock.output, error=mock.error)
        if mock.seconds:
            return Later(mock.seconds, "The mock is taking its time.")
    if error := context.state["error"]:
        raise ActivityError(
            to_text(member(error, "message")) or "The mock fails.",
            to_text(member(error, "errorCode")) or "Mocked",
        )
    return context.state["output"] or {}


def _record_input(context: "ControlContext") -> None:
    """The input shows what the real activity would have been asked. The mock does not need it."""
    if context.node.bodies:
        return
    try:
        context.properties()
    except ExpressionError as error:
        known = secret_values(context.activity.type_properties, context.run.siblings)
        cause = mask(error.sparing(known).redacted, known=known, data=True)
        context.attempt.warnings = [f"Without its mock, the activity would fail: {cause}"]
