import re

from django import template

from runs.views import timeline

register = template.Library()
register.filter("elapsed", timeline.elapsed)
register.filter("place", timeline.Axis.place)


_WRAPPERS = re.compile(
    r"Operation on target (?P<outer>.{1,260}?) failed: "
    r"|Activity failed because an inner activity failed; "
    r"Inner activity name: (?P<inner>.{1,260}?), Error: "
)


@register.filter
def brief(message: str) -> str:
    """ADF wraps an error once for each container and parent. This leaves where it arose."""
    name, start = "", 0
    while wrapper := _WRAPPERS.match(message, start):
        name, start = wrapper["outer"] or wrapper["inner"], wrapper.end()
    return f"{name} failed: {message[start:]}" if name else message
