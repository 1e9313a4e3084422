from collections.abc import Iterable

from django.contrib import admin
from django.http import HttpRequest

from factory.access.admin import Listed
from factory.sso import accounts
from factory.sso.models import Grant, Identity


@admin.register(Identity)
class IdentityAdmin(Listed):
    list_display = fields = ("user", "issuer", "subject", "confirmed_at")
    list_filter = ["issuer"]
    search_fields = ["user__username", "subject"]

    def delete_model(self, request: HttpRequest, obj: Identity) -> None:
        accounts.release(obj.user)

    def delete_queryset(self, request: HttpRequest, queryset: Iterable[Identity]) -> None:
        for identity in queryset:
            accounts.release(identity.user)


@admin.register(Grant)
class GrantAdmin(Listed):
    """Deleting one sends its browser back to the provider."""

    list_display = ("identity__user", "confirmed_at")
    fields = ("identity", "confirmed_at")
    list_filter = ["confirmed_at"]
    search_fields = ["identity__user__username"]
