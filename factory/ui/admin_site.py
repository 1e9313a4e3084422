from typing import Any

from django.conf import settings
from django.contrib import admin
from django.contrib.admin import apps
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from factory.site.addresses import refuse_nul

# What operators look for most comes first, and libraries' tables come last.
ORDER = ["runs", "triggers", "tumbling", "schedule", "events", "alerts", "factory", "access"]


class AdminSite(admin.AdminSite):
    site_header = site_title = "Headrace administration"
    index_title = "Everything that Headrace stores"
    enable_nav_sidebar = False  # history's tables need the width

    def has_permission(self, request: HttpRequest) -> bool:
        refuse_nul(request)  # every view of the admin asks this first
        return super().has_permission(request)

    def get_log_entries(self, request: HttpRequest) -> Any:
        """Only admins' changes are logged, and a former admin may no longer see what they name."""
        entries = super().get_log_entries(request)
        return entries if getattr(request.user, "is_superuser", False) else entries.none()

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """With single sign-on, only the dashboard's page knows which ways in are on."""
        if not settings.OIDC_ISSUER:
            return super().login(request, extra_context)
        if not request.user.is_authenticated:
            path = request.GET.get("next", reverse("admin:index"))
            return redirect(reverse("sign-in", query={"next": path}))
        if not self.has_permission(request):
            raise PermissionDenied
        return redirect("admin:index")

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        places = {label: place for place, label in enumerate(ORDER)}
        found = super().get_app_list(request, app_label)
        return sorted(found, key=lambda app: places.get(app["app_label"], len(places)))


class AdminConfig(apps.AdminConfig):
    default_site = f"{__name__}.AdminSite"
