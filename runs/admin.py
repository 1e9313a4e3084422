import uuid
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from factory.db.search import any_case
from factory.ui.admin import ReadOnlyAdmin, narrowed, pretty, searched_once
from factory.ui.formats import duration
from runs import drains, health, selections
from runs.engine import announcements
from runs.models import (
    ActivityRun,
    Announcement,
    Cell,
    Cluster,
    FileChange,
    PipelineRun,
    RemoteJob,
    Repeatable,
    RunStatus,
    Timed,
)
from runs.views import search


class HistoryAdmin(ReadOnlyAdmin):
    ordering = ["-id"]
    id_fields: list[str]

    @admin.display(description="Duration")
    def took(self, row: Timed) -> str | None:
        return None if row.duration is None else duration(row.duration)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        if not (text := search_term.strip()):
            return queryset, False
        try:
            wanted = uuid.UUID(text)
        except ValueError:
            return searched_once(queryset.filter(self.mentioning(text))), False
        return queryset.filter(Q(*((f, wanted) for f in self.id_fields), _connector=Q.OR)), False

    def mentioning(self, text: str) -> Q:
        # LIKE is much the quicker, but knows only ASCII's letter case.
        lookup, value = ("icontains", text) if text.isascii() else ("regex", any_case(text))
        return Q(*((f"{field}__{lookup}", value) for field in self.search_fields), _connector=Q.OR)


@admin.register(PipelineRun)
class PipelineRunAdmin(HistoryAdmin):
    list_display = [
        "pipeline_name",
        "factory",
        "status",
        "mocked",
        "invoked_by_name",
        "started_at",
        "took",
        "run_id",
    ]
    list_filter = ["status", "factory", "created_at", "is_debug"]
    search_fields = ["invoked_by_name"]
    search_help_text = "A run ID, a pipeline, a trigger or a parameter's value."
    id_fields = ["run_id"]
    fields = [
        *list_display,
        "ended_at",
        "window_start",
        "window_end",
        "message",
        "shown_parameters",
    ]
    actions = ["cancel", "rerun"]
    list_select_related = ["factory"]

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        return super().get_search_results(request, narrowed(queryset), search_term)

    def mentioning(self, text: str) -> Q:
        return super().mentioning(text) | search.matching(text)

    def view_on_site(self, run: PipelineRun) -> str:
        return reverse("run", args=[run.factory.name, run.run_id])

    @admin.display(description="Parameters")
    def shown_parameters(self, run: PipelineRun) -> str:
        return pretty(run.parameters)

    @admin.action(
        description="Cancel the selected runs and their children", permissions=["operate"]
    )
    def cancel(self, request: HttpRequest, runs: QuerySet[PipelineRun]) -> None:
        if selected := self.selected(request, runs):
            self.report(request, *selections.cancel(selected, recursive=True))

    @admin.action(description="Rerun the selected runs", permissions=["operate"])
    def rerun(self, request: HttpRequest, runs: QuerySet[PipelineRun]) -> None:
        if selected := self.selected(request, runs):
            self.report(request, *selections.rerun(selected))


@admin.register(ActivityRun)
class ActivityRunAdmin(HistoryAdmin):
    list_display = [
        "name",
        "type",
        "run",
        "status",
        "iteration",
        "retry_attempt",
        "started_at",
        "took",
        "owner",
    ]
    list_filter = ["status", "phase", "mocked"]
    search_fields = ["name", "type"]
    search_help_text = "A run ID, an activity run ID, an activity's name or its type."
    id_fields = ["run_id", "activity_run_id"]
    list_select_related = ["run"]
    fields = [*list_display, "activity_run_id", "phase", "heartbeat_at", "reason", "details"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ActivityRun]:
        return super().get_queryset(request).defer("input", "output", "state", "callback")

    def details(self, attempt: ActivityRun) -> str:
        return pretty(
            {"input": attempt.shown_input, "output": attempt.shown_output, "error": attempt.error}
        )


@admin.register(Repeatable)
class RepeatableAdmin(ReadOnlyAdmin):
    list_display = fields = ["activity", "pipeline"]
    list_filter = ["pipeline__factory"]
    search_fields = ["activity", "pipeline__name"]


@admin.register(Announcement)
class AnnouncementAdmin(ReadOnlyAdmin):
    list_display = fields = ["run", "receiver", "failures", "error", "due_at"]
    list_filter = ["receiver", "run__factory"]
    search_fields = ["run__pipeline_name"]
    ordering = ["id"]
    actions = ["give_up"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Announcement]:
        # Not the encrypted columns: a run that cannot be read may be what is stuck.
        owed = super().get_queryset(request).select_related("run")
        return owed.only(*self.fields, "run__run_id", "run__pipeline_name", "run__factory")

    @admin.action(description="Give up the selected announcements", permissions=["administer"])
    def give_up(self, request: HttpRequest, owed: QuerySet[Announcement]) -> None:
        self.act(request, owed, announcements.give_up, "Gave up")


@admin.register(FileChange)
class FileChangeAdmin(ReadOnlyAdmin):
    list_display = fields = ["attempt", "due_at"]
    list_filter = ["attempt__run__factory"]
    search_fields = ["attempt__name"]
    ordering = ["id"]


@admin.register(RemoteJob)
class RemoteJobAdmin(ReadOnlyAdmin):
    list_display = fields = ["attempt", "remote_id", "sent_at", "due_at"]
    list_filter = ["attempt__run__factory"]
    search_fields = ["attempt__name"]
    ordering = ["-id"]


@admin.register(Cell)
class CellAdmin(ReadOnlyAdmin):
    list_display = fields = ["attempt", "position"]
    list_filter = ["attempt__run__factory"]
    search_fields = ["attempt__name"]
    ordering = ["-id"]


@admin.register(Cluster)
class ClusterAdmin(ReadOnlyAdmin):
    list_display = [
        "host",
        "pid",
        "alive",
        "state",
        "busy",
        "workers",
        "started_at",
        "heartbeat_at",
    ]
    fields = [*list_display, "id", "draining_since", "drained_at"]
    list_filter = ["host"]
    search_fields = ["host"]
    ordering = ["-heartbeat_at"]
    actions = ["drain", "resume"]

    @admin.action(description="Drain the selected clusters", permissions=["administer"])
    def drain(self, request: HttpRequest, clusters: QuerySet[Cluster]) -> None:
        already = Q(draining_since__isnull=False), "told to"
        self.act(request, clusters, drains.drain, "Began to drain", already=already)

    @admin.action(description="Resume the selected clusters", permissions=["administer"])
    def resume(self, request: HttpRequest, clusters: QuerySet[Cluster]) -> None:
        already = Q(draining_since=None), "working"
        self.act(request, clusters, drains.resume, "Resumed", already=already)

    def busy(self, cluster: Cluster) -> int:
        return drains.held_by(cluster).count()

    @admin.display(boolean=True)
    def alive(self, cluster: Cluster) -> bool:
        return health.live_clusters().filter(pk=cluster.pk).exists()

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        workers = list(health.live_clusters().values_list("workers", flat=True))
        unfinished = PipelineRun.objects.filter(ended_at=None)
        figures = {
            "Live clusters": len(workers),
            "Workers": sum(workers),
            "Busy workers": health.busy_workers(),
            "Activities waiting for a worker": health.queue_depth(),
            "Runs in progress": unfinished.exclude(status=RunStatus.QUEUED).count(),
            "Runs queued": unfinished.filter(status=RunStatus.QUEUED).count(),
        }
        return super().changelist_view(request, {"title": "Clusters", "figures": figures})
