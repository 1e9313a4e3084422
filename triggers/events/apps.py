from django.apps import AppConfig


class EventsConfig(AppConfig):
    name = "triggers.events"
    verbose_name = "Event triggers"

    def ready(self) -> None:
        from triggers import kinds
        from triggers.events.kind import BlobEventsKind, CustomEventsKind

        kinds.register(BlobEventsKind())
        kinds.register(CustomEventsKind())
