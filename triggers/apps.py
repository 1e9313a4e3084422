from django.apps import AppConfig


class TriggersConfig(AppConfig):
    name = "triggers"
    verbose_name = "Triggers"

    def ready(self) -> None:
        from factory.catalog import registry
        from factory.views import extensions
        from triggers import settings
        from triggers.catalog import TriggerHandler
        from triggers.closing import stop_triggers
        from triggers.options import OptionsSection, StartedTriggers
        from triggers.renames import Triggers
        from triggers.views.extensions import next_firings

        registry.kinds["trigger"] = TriggerHandler()
        registry.sections["triggers"] = OptionsSection()
        registry.parts.append(StartedTriggers())
        registry.verifiers.append(settings.verify)
        registry.cautions.append(settings.cautions)
        registry.closers.insert(0, stop_triggers)  # triggers are locked before anything else
        extensions.firings.append(next_firings)
        registry.followers.append(Triggers())
