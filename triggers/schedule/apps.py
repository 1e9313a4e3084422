from django.apps import AppConfig


class ScheduleConfig(AppConfig):
    name = "triggers.schedule"
    verbose_name = "Schedule triggers"
