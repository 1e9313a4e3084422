from django import template

from runs import health

register = template.Library()


@register.inclusion_tag("components/cluster_banner.html")
def cluster_banner() -> dict[str, str | None]:
    return {"state": health.state()}
