from runs.activities import values
from runs.activities.base import Later, Output, control
from runs.engine.turn import Turn

LONGEST_WAIT = 7 * 24 * 60 * 60


@control("Wait")
def wait(turn: Turn) -> Output | Later:
    if not turn.first:
        return {}
    given = turn.properties().get("waitTimeInSeconds")
    seconds = values.number(given, "waitTimeInSeconds", 0, least=0, most=LONGEST_WAIT)
    return Later(seconds) if seconds else {}
