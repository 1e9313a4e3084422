from django.apps import AppConfig


class ChainingConfig(AppConfig):
    name = "triggers.chaining"
    verbose_name = "Chaining triggers"

    def ready(self) -> None:
        from factory.catalog import registry
        from runs.signals import runs_finished
        from triggers import kinds
        from triggers.chaining import arrivals, checks
        from triggers.chaining.kind import ChainingKind
        from triggers.chaining.renames import Chains

        kinds.register(ChainingKind())
        runs_finished.connect(arrivals.record)
        registry.demands["pipeline"] = checks.of_pipeline
        registry.followers.append(Chains())
