from django.apps import AppConfig


class ScheduleConfig(AppConfig):
    name = "triggers.schedule"
    verbose_name = "Schedule triggers"

    def ready(self) -> None:
        from factory.catalog import registry
        from runs.reruns import OWNERS
        from runs.signals import runs_finished
        from triggers import kinds
        from triggers.schedule.backfills import advance
        from triggers.schedule.calendars.store import CalendarsSection
        from triggers.schedule.closing import cancel_backfills
        from triggers.schedule.kind import ScheduleKind
        from triggers.schedule.run_reruns import Occurrences

        kinds.register(ScheduleKind())
        registry.sections["calendars"] = CalendarsSection()
        registry.sections["triggers"] = registry.sections.pop("triggers")  # these name calendars
        runs_finished.connect(advance.wake)
        OWNERS[ScheduleKind.type] = Occurrences()
        registry.closers.append(cancel_backfills)
