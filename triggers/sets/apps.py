from django.apps import AppConfig


class SetsConfig(AppConfig):
    name = "triggers.sets"
    verbose_name = "Sets of events and runs"
