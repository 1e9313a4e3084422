"""A throwaway sandbox whose triggers fire on a simulated clock."""

from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.utils import timezone
from django.utils.module_loading import import_string

from factory.catalog import definitions, factories
from factory.catalog.load import load
from factory.catalog.validate import SETTINGS_KIND
from factory.connectors.files.stores.base import join
from factory.definitions import kinds
from factory.definitions.sources import read_path
from factory.errors import Refused
from factory.models import Factory
from factory.site import clock
from runs.simulation.clock import RUN_STEPS, Simulation
from triggers import lifecycle
from triggers.kinds import kind_of


def _steps(factory: Factory) -> list[str]:
    """Only those that have work here, because an idle step costs as much as a small run."""
    types = set(factory.triggers.values_list("type", flat=True))
    wanted = {f"{kind_of(each).__module__.rpartition('.')[0]}.steps.fire" for each in types}
    if types - {"TumblingWindowTrigger"}:  # windows have no overlap rule
        wanted |= {"triggers.steps.release", "triggers.sets.steps.review"}
    return [step for step in settings.LOOP_STEPS if step in wanted or step in RUN_STEPS]


def load_sandbox(
    path: Path, name: str = "", environment: str | None = None
) -> tuple[Factory, list[str]]:
    """Also gives the warnings about headrace.json and its SQL. Pipelines can ask for its name."""
    source = read_path(path)
    if not name:
        files = [each for each, _ in source.documents(kinds.FACTORY)]
        name = files[0] if len(files) == 1 and _is_name(files[0]) else "sandbox"
    report = load(source, name, environment=environment, sandbox=True)
    own = (each for each in report.findings if each.kind == SETTINGS_KIND)
    return Factory.objects.named(name), [said for each in own for said in each.warnings]


def _is_name(name: str) -> bool:
    try:
        factories.check_name(name)
    except Refused:
        return False
    return True


class World(Simulation):
    def __init__(self, factory: Factory, start: datetime) -> None:
        super().__init__(start, _steps(factory))
        self.factory, self.storage = factory, Path(settings.STORAGE_ROOT, factory.name)
        self.events = import_string(settings.SIMULATED_EVENTS)(factory)
        self.after_work = self.events.look

    def skip_past(self) -> None:
        for trigger in self.factory.triggers.filter(started_at=None):
            if document := kind_of(trigger.type).without_past(trigger, timezone.now()):
                definitions.save(self.factory, kinds.TRIGGER, trigger.name, document)

    @property
    def triggers(self) -> list[str]:
        return list(self.factory.triggers.order_by("key").values_list("name", flat=True))

    def start(self, name: str) -> str:
        """Gives what the user should know."""
        self.events.look()
        note = lifecycle.start(lifecycle.find(self.factory, name))
        self.events.watch()
        return note or ""

    def write(self, path: str, data: bytes) -> None:
        file = self.storage / join(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        clock.stamp(file)
        self.events.look()
