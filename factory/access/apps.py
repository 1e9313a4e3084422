from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in


class AccessConfig(AppConfig):
    name = "factory.access"
    verbose_name = "Access"

    def ready(self) -> None:
        from factory.access import audit

        user_logged_in.connect(audit.signed_in)
