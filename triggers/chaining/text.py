"""A chain in words."""

from factory.text import duration, listed
from triggers.chaining.definition import EVERY_RUN, ChainingProperties, Ending
from triggers.sets.rules import some_of

_VERBS = {
    Ending.SUCCEEDED: ("succeeds", "succeed"),
    Ending.FAILED: ("fails", "fail"),
    Ending.CANCELLED: ("is cancelled", "are cancelled"),
}


def sentence(typed: ChainingProperties) -> str:
    chain, settings = typed.chain, typed.settings
    if chain is None:
        return "After other pipelines, which its definition does not name properly"
    several = len(chain.upstreams) > 1
    verbs = listed((_VERBS[each][several] for each in Ending if each in settings.on), "or")
    what = f"{some_of(chain.upstreams)} {verbs}"
    if chain.run_dimension == EVERY_RUN:
        return f"Each time {what}"
    text = f"When {what}" + f" with the same {chain.run_dimension}" * several
    if several and settings.within:
        text += f" within {duration(settings.within)}"
    return text + (
        ", and again after each later run"
        if settings.repeat
        else f", once for each {chain.run_dimension}"
    )
