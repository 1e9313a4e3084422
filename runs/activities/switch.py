from factory.expressions import to_text, type_name
from runs.activities.base import ActivityError, Later, Output, control
from runs.activities.containers import end_as
from runs.engine.turn import Turn


@control("Switch", container=True)
def switch(turn: Turn) -> Output | Later:
    if turn.first:
        value = turn.properties("on")["on"]
        if isinstance(value, list | dict):
            raise ActivityError(
                f"'on' must give a string, but gave {type_name(value)}.", "InvalidTemplate"
            )
        case = f"case:{to_text(value)}"
        turn.state["body"] = case if case in turn.activity.bodies else "defaultActivities"
    return end_as(turn.run_body(turn.state["body"]))
