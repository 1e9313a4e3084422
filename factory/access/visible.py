"""What a user sees of the factories. One in which they have no role does not exist for them."""

from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Lower

from factory.access.roles import Role, has_role
from factory.db.cascade import path_to
from factory.db.index_hints import are_few, unindexed
from factory.errors import NotFound
from factory.models import Factory, without_deleted_factories


def factories(user: object) -> QuerySet[Factory]:
    if has_role(user, Role.VIEWER):  # no role in one factory is lower than that
        return Factory.objects.all()
    own = [name for name in getattr(user, "in_factories", ()) if has_role(user, Role.VIEWER, name)]
    return Factory.objects.alias(lowered=Lower("name")).filter(lowered__in=own)


def factory(user: object, name: str) -> Factory:
    if has_role(user, Role.VIEWER, name):
        return Factory.objects.named(name)
    # By the name alone, so that it does not tell whether there is one.
    raise NotFound(f"There is no factory named '{name}' in which you have a role.")


def rows(user: object, found: QuerySet[Any]) -> QuerySet[Any]:
    """For what shows rows of every factory. Those that belong to none need a general role."""
    if has_role(user, Role.VIEWER):
        return without_deleted_factories(found)
    if not (path := path_to(Factory, found.model)):
        return found.none()
    own = Q(**{f"{path}__in": list(factories(user).values_list("pk", flat=True))})
    # Many rows are quicker to find in the list's own order, and few by their factory.
    indexed = found.filter(own)
    return found.filter(Q(pk__in=indexed.values("pk")) if are_few(indexed) else unindexed(own))
