from django import template

from runs.models import PipelineRun
from runs.views import timeline

register = template.Library()
register.filter("elapsed", timeline.elapsed)
register.filter("place", timeline.Axis.place)


@register.filter
def short_message(run: PipelineRun) -> str:
    """ADF's message without the opening words that every failure shares."""
    return run.message.removeprefix("Operation on target ")
