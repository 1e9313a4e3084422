"""The sidebar. It names routes only, so it can lead to pages of the apps above this one."""

from typing import Any, NamedTuple

from django import template
from django.urls import reverse

from factory.access import visible
from factory.access.roles import Role, has_role

register = template.Library()

# Heading: [(route, label, icon)]
SECTIONS = {
    "": [
        ("overview", "Overview", "overview"),
        ("week", "The week ahead", "clock"),
        ("map", "What starts what", "branch"),
    ],
    "Author": [
        ("pipelines", "Pipelines", "pipeline"),
        ("data-flows", "Data flows", "flow"),
        ("triggers", "Triggers", "trigger"),
        ("calendars", "Calendars", "calendar"),
        ("datasets", "Datasets", "table"),
        ("linked-services", "Linked services", "link"),
    ],
    "Monitor": [
        ("runs", "Pipeline runs", "runs"),
        ("trigger-runs", "Trigger runs", "history"),
        ("events", "Events", "event"),
        ("alerts", "Alerts", "bell"),
    ],
    "Manage": [("history", "History", "clock"), ("factory-settings", "Settings", "settings")],
}
TABS_OF_ACCESS = {"/tokens/": "/users/", "/audit-log/": "/users/"}


class Link(NamedTuple):
    url: str
    label: str
    icon: str


def _links(entries: list[tuple[str, str, str]], *args: str) -> list[Link]:
    return [Link(reverse(route, args=args), label, icon) for route, label, icon in entries]


@register.inclusion_tag("components/sidebar.html", takes_context=True)
def sidebar(context: template.Context) -> dict[str, Any]:
    request = context["request"]
    factory = getattr(request, "factory", None)
    if factory:
        groups = {heading: _links(entries, factory.name) for heading, entries in SECTIONS.items()}
        if factory.sandbox:
            groups["Author"] += _links([("files", "Data files", "folder")], factory.name)
        if factory.sandbox and has_role(request.user, Role.EDITOR, factory):
            groups["Author"] += _links([("databases", "Databases", "database")], factory.name)
    else:
        groups = {"": _links([("factories", "Factories", "factory")]), "Manage": []}
    if has_role(request.user, Role.ADMIN):
        if factory:
            groups["Manage"] += _links([("secrets", "Secrets", "key")], factory.name)
        groups["Manage"] += _links([("users", "Access", "user")])
    if request.user.is_staff:
        groups["Manage"] += _links([("admin:index", "Administration", "shield")])
    path = TABS_OF_ACCESS.get(request.path, request.path)
    if factory:  # a new pipeline belongs under Pipelines
        path = path.replace(f"/{factory.name}/new/", f"/{factory.name}/")
    above = [link for links in groups.values() for link in links if path.startswith(link.url)]
    factories = visible.factories(request.user).order_by("name")
    return {
        "request": request,
        "factory": factory,
        "factories": factories.values_list("name", flat=True)[:50],
        "groups": [(heading, links) for heading, links in groups.items() if links],
        "current": max(above, key=lambda link: len(link.url), default=None),
    }
