from django.contrib import admin
from django.urls import reverse

from factory.ui.admin import ReadOnlyAdmin
from triggers.sets.models import Member, Set


@admin.register(Set)
class SetAdmin(ReadOnlyAdmin):
    list_display = fields = ["key", "trigger", "waiting", "deadline", "attempt", "trigger_run_id"]
    list_display_links = ["key", "trigger"]
    list_filter = ["waiting", "trigger__factory"]
    list_select_related = ["trigger"]
    search_fields = ["trigger__name", "key"]

    def view_on_site(self, found: Set) -> str:
        return reverse("trigger-run", args=[found.trigger.factory.name, found.trigger_run_id])


@admin.register(Member)
class MemberAdmin(ReadOnlyAdmin):
    list_display = fields = ["name", "set", "came_at", "size"]
    list_filter = ["set__trigger__factory"]
    list_select_related = ["set"]
    search_fields = ["name", "set__key"]
