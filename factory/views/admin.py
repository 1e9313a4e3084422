"""What the apps' Django admin classes share."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html

from factory.access.roles import Role, has_role
from factory.views.formats import json_html

if TYPE_CHECKING:
    ModelAdmin, AnyPaginator = admin.ModelAdmin[Any], Paginator[Any]
else:
    ModelAdmin, AnyPaginator = admin.ModelAdmin, Paginator

MOST_ROWS = 10_000


class CappedPaginator(AnyPaginator):
    """Counting all of a long history would take seconds. Filters reach the rest."""

    @cached_property
    def count(self) -> int:
        assert isinstance(self.object_list, QuerySet)
        return self.object_list.values("pk")[:MOST_ROWS].count()


class ReadOnlyAdmin(ModelAdmin):
    """Rows change only through actions, which call the same functions as the pages."""

    paginator = CappedPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_operate_permission(self, request: HttpRequest) -> bool:
        return has_role(request.user, Role.OPERATOR)

    def has_administer_permission(self, request: HttpRequest) -> bool:
        return has_role(request.user, Role.ADMIN)


def pretty(value: Any) -> str:
    return format_html('<pre class="json">{}</pre>', json_html(value))
