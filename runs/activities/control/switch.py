from factory.expressions import to_text, type_name
from runs.activities.control.containers import end_as
from runs.engine.activity_types import ActivityError, Later, Output, control
from runs.engine.control_context import ControlContext


@control("Switch", container=True)
def switch(context: ControlContext) -> Output | Later:
    if context.first:
        value = context.properties("on")["on"]
        if isinstance(value, list | dict):
            raise ActivityError(
                f"'on' must give a string, but gave {type_name(value)}.", "InvalidTemplate"
            )
        case = f"case:{to_text(value)}"
        context.state["body"] = case if case in context.activity.bodies else "defaultActivities"
    return end_as(context.run_body(context.state["body"]))
