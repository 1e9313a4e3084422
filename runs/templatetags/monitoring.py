import re

from django import template

from runs.views import timeline

register = template.Library()
register.filter("elapsed", timeline.elapsed)
register.filter("place", timeline.Axis.place)


_PREAMBLES = re.compile(
    r"Operation on target |Activity failed because an inner activity failed; Inner activity name: "
)


@register.filter
def brief(message: str) -> str:
    """ADF's message without the words that every failure shares."""
    return _PREAMBLES.sub("", message)
