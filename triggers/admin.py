from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse

from factory.errors import Refused
from factory.models import key_of
from factory.ui.admin import ReadOnlyAdmin, narrowed
from triggers import kinds, lifecycle
from triggers.models import Link, Trigger, TriggerRun, TriggerState
from triggers.views.history.selections import one_per_occurrence


class TypeFilter(admin.SimpleListFilter):
    """Django's own would read the whole history to find the choices."""

    title = parameter_name = "type"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(kind.type, kind.label) for kind in kinds.registered()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(trigger_type=self.value()) if self.value() else queryset


@admin.register(Trigger)
class TriggerAdmin(ReadOnlyAdmin):
    list_display = ["name", "factory", "type", "state", "next_at", "stopped_by", "stop_reason"]
    list_filter = ["state", "type", "factory", ("error", admin.EmptyFieldListFilter)]
    search_fields = ["name", "links__pipeline_name"]
    search_help_text = "A trigger, or a pipeline that it starts."
    list_select_related = ["factory"]
    ordering = ["factory", "key"]
    fields = [
        *list_display,
        "stopped_at",
        "started_at",
        "overlap",
        "missed",
        "settings",
        "cursor",
        "error",
    ]
    actions = ["start", "stop"]

    def view_on_site(self, trigger: Trigger) -> str:
        return reverse("trigger", args=[trigger.factory.name, trigger.name])

    @admin.action(description="Start the selected triggers", permissions=["operate"])
    def start(self, request: HttpRequest, triggers: QuerySet[Trigger]) -> None:
        self._switch(request, triggers, lifecycle.start, TriggerState.STARTED)

    @admin.action(description="Stop the selected triggers", permissions=["operate"])
    def stop(self, request: HttpRequest, triggers: QuerySet[Trigger]) -> None:
        self._switch(request, triggers, lifecycle.stop, TriggerState.STOPPED)

    def _switch(
        self,
        request: HttpRequest,
        triggers: QuerySet[Trigger],
        change: Callable[[Trigger], str | None],
        state: TriggerState,
    ) -> None:
        def switch(trigger: Trigger) -> None:
            note = change(trigger)
            if note is None:
                raise Refused(f"Someone else has just {state.lower()} '{trigger}'.")
            if note:
                self.report(request, f"{trigger}: {note}")

        self.act(request, triggers, switch, state.value, already=(Q(state=state), state.lower()))


@admin.register(Link)
class LinkAdmin(ReadOnlyAdmin):
    list_display = fields = ["pipeline_name", "trigger"]
    list_filter = ["trigger__factory"]
    search_fields = ["pipeline_name", "trigger__name"]


@admin.register(TriggerRun)
class TriggerRunAdmin(ReadOnlyAdmin):
    list_display = [
        "trigger_name",
        "factory",
        "trigger_type",
        "status",
        "created_at",
        "scheduled_time",
        "window_start",
        "attempt",
    ]
    list_filter = ["status", TypeFilter, "factory", "created_at"]
    search_fields = ["trigger_name"]
    search_help_text = "A trigger run ID, or a trigger's whole name."
    # Joining the trigger too would hide the history of deleted ones.
    list_select_related = ["factory"]
    sortable_by = ()
    ordering = ["-id"]
    fields = [*list_display, "window_end", "ended_at", "trigger_run_id", "reason", "pipeline_runs"]
    actions = ["cancel", "rerun", "fire"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[TriggerRun]:
        runs: QuerySet[TriggerRun] = super().get_queryset(request)
        return runs.defer("body")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[TriggerRun], search_term: str
    ) -> tuple[QuerySet[TriggerRun], bool]:
        if not (text := search_term.strip()):
            return narrowed(queryset), False
        by_id = queryset.filter(trigger_run_id=text.upper())
        by_name = queryset.filter(trigger_key=key_of(text))
        return by_id if by_id.exists() else narrowed(by_name), False

    def view_on_site(self, run: TriggerRun) -> str:
        return reverse("trigger-run", args=[run.factory.name, run.trigger_run_id])

    def distinct(self, rows: list[TriggerRun]) -> list[TriggerRun]:
        return one_per_occurrence(rows)

    @admin.action(description="Cancel the selected trigger runs", permissions=["operate"])
    def cancel(self, request: HttpRequest, runs: QuerySet[TriggerRun]) -> None:
        self.act(request, runs, lifecycle.cancel, "Cancelled")

    @admin.action(description="Rerun the selected trigger runs", permissions=["operate"])
    def rerun(self, request: HttpRequest, runs: QuerySet[TriggerRun]) -> None:
        self.act(request, runs, lifecycle.rerun, "Reran")

    @admin.action(description="Fire the selected waiting sets", permissions=["operate"])
    def fire(self, request: HttpRequest, runs: QuerySet[TriggerRun]) -> None:
        self.act(request, runs, lifecycle.fire_early, "Fired")
