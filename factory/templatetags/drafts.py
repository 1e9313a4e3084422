from django import template

from factory.access.roles import Role, has_role
from factory.authoring.drafts import Drafts
from factory.definitions import kinds
from factory.models import Draft

register = template.Library()


@register.simple_tag(takes_context=True)
def drafts_of(context: template.Context, kind: str) -> list[Draft]:
    """A trigger is only ever drafted with its pipeline, so it is listed with it."""
    request = context["request"]
    wanted = (kind, kinds.TRIGGER) if kind == kinds.PIPELINE else (kind,)
    if not has_role(request.user, Role.EDITOR):
        return []
    return [each for each in Drafts(request.factory, request.user).all() if each.kind in wanted]
