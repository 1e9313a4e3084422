from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse

from factory.ui.admin import ReadOnlyAdmin, pretty
from triggers.schedule import backfills
from triggers.schedule.models import Backfill, Calendar


@admin.register(Backfill)
class BackfillAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "trigger", "status", "start", "end", "progress", "requested_by"]
    list_filter = ["status", "automatic", "trigger__factory"]
    search_fields = ["trigger__name", "requested_by"]
    fields = [*list_display[1:], "concurrency", "created_at", "ended_at", "reason"]
    actions = ["cancel"]

    def view_on_site(self, backfill: Backfill) -> str:
        return reverse("trigger", args=[backfill.trigger.factory.name, backfill.trigger.name])

    @admin.action(description="Cancel the selected backfills", permissions=["operate"])
    def cancel(self, request: HttpRequest, selected: QuerySet[Backfill]) -> None:
        self.act(request, selected, backfills.cancel, "Cancelled")


@admin.register(Calendar)
class CalendarAdmin(ReadOnlyAdmin):
    list_display = ["name", "factory"]
    list_filter = ["factory"]
    search_fields = ["name"]
    fields = [*list_display, "days"]

    def view_on_site(self, calendar: Calendar) -> str:
        return reverse("calendar", args=[calendar.factory.name, calendar.name])

    def days(self, calendar: Calendar) -> str:
        return pretty(calendar.document)
