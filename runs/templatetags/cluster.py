from django import template

from runs.health import live_clusters

register = template.Library()


@register.inclusion_tag("components/cluster_banner.html")
def cluster_banner() -> dict[str, bool]:
    return {"running": live_clusters().exists()}
