from django.apps import AppConfig


class TriggersConfig(AppConfig):
    name = "triggers"
    verbose_name = "Triggers"

    def ready(self) -> None:
        from factory.catalog import registry
        from triggers.catalog import OptionsSection, TriggerHandler

        registry.kinds["trigger"] = TriggerHandler()
        registry.sections["triggers"] = OptionsSection()
