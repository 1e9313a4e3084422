from runs.engine.activity_types import Output, control
from runs.engine.control_context import ControlContext


@control("AppendVariable", replayed=True)
def append_variable(context: ControlContext) -> Output:
    properties = context.properties()
    context.execution.variables.append(properties["variableName"], properties.get("value"))
    return {}
