from django.apps import AppConfig


class EventsConfig(AppConfig):
    name = "triggers.events"
    verbose_name = "Event triggers"

    def ready(self) -> None:
        from factory.catalog import registry
        from runs.engine import holds
        from triggers import kinds
        from triggers.events import rechecks
        from triggers.events.closing import end_watches
        from triggers.events.kind import BlobEventsKind, CustomEventsKind
        from triggers.events.renames import Events

        kinds.register(BlobEventsKind())
        kinds.register(CustomEventsKind())
        holds.register(rechecks.hold)
        registry.closers.append(end_watches)
        registry.followers.append(Events())
