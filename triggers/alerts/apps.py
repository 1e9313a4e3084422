from django.apps import AppConfig


class AlertsConfig(AppConfig):
    name = "triggers.alerts"
    verbose_name = "Alerts"

    def ready(self) -> None:
        from factory.catalog import registry
        from runs.signals import runs_finished
        from triggers.alerts import failures
        from triggers.alerts.closing import forget_destinations
        from triggers.alerts.renames import Alerts
        from triggers.alerts.section import AlertsSection

        registry.sections["alerts"] = AlertsSection()
        runs_finished.connect(failures.record_runs)
        registry.closers.append(forget_destinations)
        registry.followers.append(Alerts())
