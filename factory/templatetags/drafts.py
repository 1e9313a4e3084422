from django import template

from factory.access.roles import Role, has_role
from factory.authoring.drafts import Drafts
from factory.definitions import kinds
from factory.models import Draft

register = template.Library()


@register.simple_tag(takes_context=True)
def drafts_of(context: template.Context, kind: str) -> list[Draft]:
    """Those that have no editor, such as triggers, are listed with the pipelines."""
    request = context["request"]
    if not has_role(request.user, Role.EDITOR, request.factory):
        return []
    mine = Drafts(request.factory, request.user).all()
    return [each for each in mine if kind == (each.kind if each.has_editor else kinds.PIPELINE)]
