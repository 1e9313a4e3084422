from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_out


class SsoConfig(AppConfig):
    name = "factory.sso"
    verbose_name = "Single sign-on"

    def ready(self) -> None:
        from factory.sso import grants

        user_logged_out.connect(grants.signed_out)
