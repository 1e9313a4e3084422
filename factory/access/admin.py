"""Access in the Django admin. Whatever shows a secret once is left to the dashboard."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from django.contrib import admin, messages
from django.contrib.auth import admin as auth_admin  # noqa: F401 (registers Group)
from django.contrib.auth.models import Group
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from factory.access import tokens, users, vault
from factory.access.models import (
    AuditEntry,
    AzurePermit,
    FactoryRole,
    Secret,
    SecretClaim,
    Token,
    User,
)
from factory.errors import Refused
from factory.text import counted
from factory.ui.admin import ReadOnlyAdmin

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
else:
    ModelAdmin = admin.ModelAdmin

admin.site.unregister(Group)  # roles take their place


class Listed(ModelAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


@admin.register(User)
class UserAdmin(ModelAdmin):
    list_display = ["username", "role", "is_active", "last_login"]
    list_filter = ["role", "is_active"]
    search_fields = ["username", "email"]
    fields = users.EDITABLE

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        return ["role"] if obj and obj.is_managed else []

    def save_model(self, request: HttpRequest, obj: User, form: object, change: bool) -> None:
        users.save(obj)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """What belongs to a user goes with them, though it cannot be deleted here by itself."""
        listed, counts, _, protected = super().get_deleted_objects(objs, request)
        return listed, counts, set(), protected

    def delete_model(self, request: HttpRequest, obj: User) -> None:
        users.delete(obj)

    def delete_queryset(self, request: HttpRequest, queryset: Iterable[User]) -> None:
        users.delete(*queryset)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if request.method != "POST":
            return super().changelist_view(request, extra_context)
        try:
            with transaction.atomic():  # Django logs deletions before it makes them
                return super().changelist_view(request, extra_context)
        except Refused as refusal:
            self.message_user(request, f"Nobody was deleted. {refusal.message}", messages.ERROR)
            return redirect(request.get_full_path())


@admin.register(FactoryRole)
class FactoryRoleAdmin(ReadOnlyAdmin):
    list_display = fields = ["user", "factory", "role"]
    list_filter = ["role", "factory"]
    search_fields = ["user__username", "factory"]
    ordering = ["factory", "user__username"]

    def view_on_site(self, row: FactoryRole) -> str:
        return reverse("user", args=[row.user_id])


@admin.register(Token)
class TokenAdmin(Listed):
    list_display = fields = ("name", "role", "factory", "expires_at", "last_used_at", "revoked_at")
    list_filter = ["role"]
    search_fields = ["name"]
    actions = ["revoke"]

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    @admin.action(description="Revoke the selected tokens", permissions=["view"])
    def revoke(self, request: HttpRequest, queryset: QuerySet[Token]) -> None:
        chosen = list(queryset)
        live = [token for token in chosen if not token.revoked_at]
        for token in live:
            tokens.revoke(token)
        rest = len(chosen) - len(live)
        already = f" {rest:,} had been revoked already." if rest else ""
        self.message_user(request, f"Revoked {counted(len(live), 'token')}.{already}")


@admin.register(Secret)
class SecretAdmin(Listed):
    list_display = fields = ("name", "vault", "factory", "updated_at")
    list_filter = ["factory"]
    search_fields = ["name"]

    def delete_model(self, request: HttpRequest, obj: Secret) -> None:
        vault.remove(obj)

    def delete_queryset(self, request: HttpRequest, queryset: Iterable[Secret]) -> None:
        for stored in queryset:
            vault.remove(stored)


@admin.register(SecretClaim)
class SecretClaimAdmin(ReadOnlyAdmin):
    list_display = fields = ["source", "service", "factory"]
    list_filter = ["factory"]
    search_fields = ["source"]
    ordering = ["-pk"]


@admin.register(AzurePermit)
class AzurePermitAdmin(ReadOnlyAdmin):
    list_display = fields = ["factory", "is_allowed", "hosts"]
    list_filter = ["is_allowed"]
    search_fields = ["factory__name"]
    ordering = ["-pk"]


@admin.register(AuditEntry)
class AuditEntryAdmin(Listed):
    list_display = ["at", "actor", "action", "target", "factory", "detail"]
    list_filter = ["at"]
    search_fields = ["actor", "action", "target", "factory"]
    show_full_result_count = False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False
