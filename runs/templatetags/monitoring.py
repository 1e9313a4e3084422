import re
from datetime import timedelta

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from factory.templatetags.ui import status
from factory.ui.formats import duration, look_of, span, span_ends, stamp
from runs.models import PipelineRun
from runs.views import timeline

_MOCKED = SafeString('<span class="badge wait" title="A mock stood in for work">Mocked</span>')

register = template.Library()
register.filter("elapsed", timeline.elapsed)
register.filter("place", timeline.Axis.place)
register.filter("span", span)
register.filter("span_ends", span_ends)
register.filter("stamp", stamp)


@register.simple_tag
def run_status(run: PipelineRun) -> SafeString:
    """Use it wherever a pipeline run is listed, so that no mocked run passes for a real one."""
    return format_html("{} {}", status(run.status), _MOCKED) if run.mocked else status(run.status)


@register.simple_tag
def bars(durations: timeline.Durations, runs_url: str) -> SafeString:
    """A list of pipelines has a thousand of these, which a template's loop draws too slowly."""
    top = durations.longest or timedelta(seconds=1)
    rows = []
    for run in durations.runs:
        look, took = look_of(run.status), timeline.elapsed(run)
        title = f"{look.word}, {stamp(run.created_at, 'minutes')}"
        title += "" if took is None else f", {duration(took)}"
        title += ", mocked" * run.mocked
        height = min(took / top, 1) if took else 0
        rows.append((look.tone, f"{runs_url}{run.run_id}/", title, f"{height:.0%}"))
    bar = '<a class="{}" href="{}" tabindex="-1" title="{}"><i style="height: {}"></i></a>'
    return format_html_join("", bar, rows)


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
