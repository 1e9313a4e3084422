"""What the apps' Django admin classes share."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest
from django.template.defaultfilters import pluralize
from django.utils.html import format_html

from factory.access import permissions, visible
from factory.access.roles import Role, has_role, has_role_anywhere
from factory.db.cascade import path_to
from factory.db.index_hints import are_few
from factory.models import Factory
from factory.text import counted
from factory.ui.formats import in_zone, json_html
from factory.ui.selections import act_on_each

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
    AnyPaginator = Paginator[Any]
else:
    ModelAdmin = admin.ModelAdmin
    AnyPaginator = Paginator

MOST_ROWS = 10_000
MOST_SELECTED = 1_000


class CappedPaginator(AnyPaginator):
    """Counting all of a long history would take seconds. Filters reach the rest."""

    @cached_property
    def count(self) -> int:
        assert isinstance(self.object_list, QuerySet)
        return self.object_list.values("pk")[:MOST_ROWS].count()

    @property
    def capped(self) -> bool:
        return self.count == MOST_ROWS


class ReadOnlyAdmin(ModelAdmin):
    """Rows change only through actions, which call the same functions as the pages."""

    # Subclasses share one list of names between these, whose types differ in Django's stubs.
    list_display: Any
    fields: ClassVar[Any]

    paginator = CappedPaginator
    list_per_page = 50
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return visible.rows(request.user, super().get_queryset(request))

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        found: dict[str, Any] = super().get_actions(request)
        return {name: (_for_operators(action), *rest) for name, (action, *rest) in found.items()}

    def admits(self, request: HttpRequest, role: Role) -> bool:
        """Whether the user has the role for some rows. Which ones is checked apart."""
        check = has_role_anywhere if path_to(Factory, self.model) else has_role
        return check(request.user, role)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        permission = f"{self.opts.app_label}.view_{self.opts.model_name}"
        return self.admits(request, permissions.role_for(permission))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_operate_permission(self, request: HttpRequest) -> bool:
        return self.admits(request, Role.OPERATOR)

    def has_administer_permission(self, request: HttpRequest) -> bool:
        return has_role(request.user, Role.ADMIN)

    def act(
        self,
        request: HttpRequest,
        rows: QuerySet[Any],
        act: Callable[[Any], object],
        verb: str,
        *,
        already: tuple[Q, str] | None = None,
    ) -> None:
        """`already` picks the rows that need nothing done, and says what they are."""
        if (selected := self.selected(request, rows)) is None:
            return
        idle = set(rows.filter(already[0]).values_list("pk", flat=True)) if already else set()
        wanted = self.distinct([row for row in selected if row.pk not in idle])
        message, failed = act_on_each(wanted, act, verb, str(self.opts.verbose_name))
        if already and idle:
            message += f" {len(idle):,} {pluralize(len(idle), 'was,were')} already {already[1]}."
        self.report(request, message, failed)

    def selected(self, request: HttpRequest, rows: QuerySet[Any]) -> list[Any] | None:
        """The rows, oldest first. If they are too many, None, and the user is told."""
        selected = list(rows.order_by("pk")[: MOST_SELECTED + 1])
        if len(selected) <= MOST_SELECTED:
            return selected
        most = counted(MOST_SELECTED, str(self.opts.verbose_name))
        self.report(request, f"Select at most {most} at a time.", failed=True)
        return None

    def report(self, request: HttpRequest, message: str, failed: bool = False) -> None:
        level = messages.WARNING if failed else messages.SUCCESS
        self.message_user(request, in_zone(message), level)

    def distinct(self, rows: list[Any]) -> list[Any]:
        """Those of the selected rows that each ask for something else."""
        return rows


def _for_operators(action: Callable[..., Any]) -> Callable[..., Any]:
    """An action runs only if the user is an operator in the factory of every selected row."""

    def checked(model_admin: ReadOnlyAdmin, request: HttpRequest, rows: QuerySet[Any]) -> Any:
        user, path = request.user, path_to(Factory, rows.model)
        for factory in visible.factories(user) if path else ():
            if (
                not has_role(user, Role.OPERATOR, factory)
                and rows.filter(Q((path, factory.pk))).exists()
            ):
                refusal = f"Nothing was done. This needs the operator role in {factory}."
                return model_admin.report(request, refusal, failed=True)
        return action(model_admin, request, rows)

    return checked


class VisibleChoices(admin.RelatedFieldListFilter):
    """Django's own filter would name the rows of every factory."""

    def field_choices(self, field: Any, request: HttpRequest, model_admin: Any) -> list[Any]:
        rows = visible.rows(request.user, field.related_model._default_manager.all())
        ordering = self.field_admin_ordering(field, request, model_admin)
        key = field.target_field.attname
        return [(getattr(row, key), str(row)) for row in rows.order_by(*ordering)]


admin.FieldListFilter.register(lambda field: field.is_relation, VisibleChoices, take_priority=True)


def narrowed(history: QuerySet[Any]) -> QuerySet[Any]:
    """Lets a list's filters use the indexes of history, which all begin with the factory."""
    indexed = history.filter(factory__in=list(Factory.objects.values_list("pk", flat=True)))
    return history.filter(pk__in=indexed.values("pk")) if are_few(indexed) else history


def searched_once(found: QuerySet[Any]) -> QuerySet[Any]:
    """For a search that no index serves: counting and listing would each read all of history."""
    ids = list(found.order_by("-pk").values_list("pk", flat=True)[:MOST_ROWS])
    return found.filter(pk__in=ids) if len(ids) < MOST_ROWS else found


def pretty(value: Any) -> str:
    return format_html('<pre class="json">{}</pre>', json_html(value))
