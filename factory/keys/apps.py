from django.apps import AppConfig
from django.db.models.signals import pre_migrate


class KeysConfig(AppConfig):
    name = "factory.keys"

    def ready(self) -> None:
        from factory.keys import barrier

        pre_migrate.connect(barrier.before_migrating, sender=self)
