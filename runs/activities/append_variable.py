from runs.activities.base import Output, control
from runs.engine.turn import Turn


@control("AppendVariable", replayed=True)
def append_variable(turn: Turn) -> Output:
    properties = turn.properties()
    turn.execution.variables.append(properties["variableName"], properties.get("value"))
    return {}
