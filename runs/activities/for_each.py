from dataclasses import astuple

from runs.activities import values
from runs.activities.base import MAX_ITEMS, Later, Output, control
from runs.activities.containers import inner_failure
from runs.engine.outcomes import Failure
from runs.engine.turn import Turn

MAX_BATCH_COUNT = 1_000


@control("ForEach", container=True)
def for_each(turn: Turn) -> Output | Later:
    if turn.first:
        _begin(turn)
    state, items = turn.state, turn.input["items"]
    unfinished = [index for index in state["open"] if not _iterate(turn, index)]
    while state["next"] < len(items) and len(unfinished) < state["width"]:
        if not turn.execution.may_start():
            break
        state["next"] += 1
        if not _iterate(turn, state["next"] - 1):
            unfinished.append(state["next"] - 1)
    state["open"] = unfinished
    if unfinished or state["next"] < len(items):
        return Later(reason=f"{state['next'] - len(unfinished):,} of {len(items):,} items done.")
    if "failure" in state:
        raise inner_failure(Failure(*state["failure"]))
    return {}


def _begin(turn: Turn) -> None:
    properties = turn.properties("items", "isSequential", "batchCount")
    turn.attempt.secure_input |= turn.read_secure_output
    values.array(properties["items"], "items", most=MAX_ITEMS)
    if values.flag(properties.get("isSequential"), "isSequential"):
        width = 1.0
    else:
        given = properties.get("batchCount")
        width = values.number(given, "batchCount", 20, least=1, most=MAX_BATCH_COUNT)
    turn.state.update(next=0, open=[], width=int(width))


def _iterate(turn: Turn, index: int) -> bool:
    """Advance one item, and return whether it is finished. A failure stops no other item."""
    outcome = turn.run_body("activities", index, turn.input["items"][index])
    if outcome is None:
        return False
    if outcome.failure:
        turn.state.setdefault("failure", list(astuple(outcome.failure)))
    turn.forget(index)
    return True
