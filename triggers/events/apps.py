from django.apps import AppConfig


class EventsConfig(AppConfig):
    name = "triggers.events"
    verbose_name = "Event triggers"
