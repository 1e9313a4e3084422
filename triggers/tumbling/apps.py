from django.apps import AppConfig


class TumblingConfig(AppConfig):
    name = "triggers.tumbling"
    verbose_name = "Tumbling window triggers"
