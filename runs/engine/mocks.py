"""Plays a mock in place of an activity."""

from typing import TYPE_CHECKING

from factory.definitions.base import member
from factory.expressions import ExpressionError, to_text
from runs.activities.base import ActivityError, Later, Output

if TYPE_CHECKING:
    from runs.engine.turn import Turn


def advance(turn: "Turn") -> Output | Later:
    if turn.first and (mock := turn.execution.batch.mock(turn.run, turn.node.key)):
        _record_input(turn)
        turn.state.update(output=mock.output, error=mock.error)
        if mock.seconds:
            return Later(mock.seconds, "The mock is taking its time.")
    if error := turn.state["error"]:
        raise ActivityError(
            to_text(member(error, "message")) or "The mock fails.",
            to_text(member(error, "errorCode")) or "Mocked",
        )
    return turn.state["output"] or {}


def _record_input(turn: "Turn") -> None:
    """The input shows what the real activity would have been asked. The mock does not need it."""
    if turn.node.bodies:
        return
    try:
        turn.properties()
    except ExpressionError as error:
        turn.attempt.warnings = [f"Without its mock, the activity would fail: {error.redacted}"]
