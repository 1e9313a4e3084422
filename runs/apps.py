from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "runs"
    verbose_name = "Runs"

    def ready(self) -> None:
        from factory.catalog import registry
        from runs import deleted_factories, readiness
        from runs.renames import Runs
        from runs.repeatable import RepeatableSection

        registry.checks.append(readiness.check)
        registry.closers.append(deleted_factories.withdraw_attempts)
        registry.followers.append(Runs())
        registry.sections["repeatable"] = RepeatableSection()
