from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.defaultfilters import pluralize
from django.urls import reverse

from factory.views.admin import ReadOnlyAdmin, pretty
from triggers.events import inbox
from triggers.events.models import Event, Verdict, Watch

MOST_SELECTED = 1_000


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin):
    list_display = ["event_id", "factory", "topic", "type", "subject", "outcome", "received_at"]
    list_filter = ["outcome", "source", "factory", "received_at"]
    search_fields = ["=event_id", "subject", "topic"]
    search_help_text = "An event's ID, its subject or its topic."
    fields = [*list_display, "source", "shown_verdicts", "shown_payload"]
    ordering = ["-id"]
    actions = ["replay"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Event]:
        return Event.objects.defer("payload")

    def view_on_site(self, event: Event) -> str:
        return reverse("event", args=[event.factory.name, event.pk])

    @admin.display(description="Triggers")
    def shown_verdicts(self, event: Event) -> str:
        return pretty([Verdict(*each)._asdict() for each in event.verdicts])

    @admin.display(description="Event")
    def shown_payload(self, event: Event) -> str:
        return pretty(event.payload)

    @admin.action(description="Replay the selected events", permissions=["operate"])
    def replay(self, request: HttpRequest, events: QuerySet[Event]) -> None:
        chosen = list(events.order_by("id")[: MOST_SELECTED + 1])
        if len(chosen) > MOST_SELECTED:
            self.message_user(request, f"Select at most {MOST_SELECTED:,} events.", messages.ERROR)
            return
        for event in chosen:
            inbox.replay(event)
        self.message_user(request, f"Replaying {len(chosen):,} event{pluralize(len(chosen))}.")


@admin.register(Watch)
class WatchAdmin(ReadOnlyAdmin):
    list_display = ["account", "factory", "location"]
    list_filter = ["factory"]
    fields = [*list_display, "shown_folders"]
    ordering = ["factory", "account"]

    @admin.display(description="Folders, by trigger")
    def shown_folders(self, watch: Watch) -> str:
        return pretty(dict(watch.folders.values_list("trigger__name", "path")))
