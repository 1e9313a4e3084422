from django.apps import AppConfig


class AlertsConfig(AppConfig):
    name = "triggers.alerts"
    verbose_name = "Alerts"
