from runs.engine import values
from runs.engine.activity_types import Later, Output, control
from runs.engine.control_context import ControlContext

LONGEST_WAIT = 7 * 24 * 60 * 60


@control("Wait")
def wait(context: ControlContext) -> Output | Later:
    if not context.first:
        return {}
    given = context.properties().get("waitTimeInSeconds")
    seconds = values.number(given, "waitTimeInSeconds", 0, least=0, most=LONGEST_WAIT)
    return Later(seconds) if seconds else {}
