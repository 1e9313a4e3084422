from django.apps import AppConfig


class AccessConfig(AppConfig):
    name = "factory.access"
    verbose_name = "Access"
