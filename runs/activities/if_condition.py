from runs.activities import values
from runs.activities.base import Later, Output, control
from runs.activities.containers import end_as
from runs.engine.turn import Turn


@control("IfCondition", container=True)
def if_condition(turn: Turn) -> Output | Later:
    if turn.first:
        holds = values.condition(turn.properties("expression")["expression"], "expression")
        turn.state["body"] = "ifTrueActivities" if holds else "ifFalseActivities"
    return end_as(turn.run_body(turn.state["body"]))
