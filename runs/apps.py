from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "runs"
    verbose_name = "Runs"

    def ready(self) -> None:
        from factory.catalog import registry
        from runs import readiness

        registry.lacks.append(readiness.lacks)
