from django.contrib import admin

from factory.ui.admin import ReadOnlyAdmin
from triggers.chaining.models import Arrival, Upstream


@admin.register(Upstream)
class UpstreamAdmin(ReadOnlyAdmin):
    list_display = fields = ["pipeline_key", "trigger", "dimension"]
    list_filter = ["trigger__factory"]
    search_fields = ["trigger__name", "pipeline_key"]


@admin.register(Arrival)
class ArrivalAdmin(ReadOnlyAdmin):
    list_display = fields = ["run_id", "trigger", "pipeline_name", "status", "ended_at"]
    list_filter = ["trigger__factory"]
    search_fields = ["trigger__name", "pipeline_name"]
