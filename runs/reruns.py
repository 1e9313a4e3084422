"""A request to repeat a run, and the other apps that may have a say in it."""

import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from django.utils import timezone

from factory.catalog.history import renames
from factory.definitions.arguments import lacks_secret
from factory.definitions.base import member
from factory.definitions.secrets import has_mask
from factory.errors import Refused
from factory.expressions import to_text
from factory.models import key_of
from runs import launch, rerun_risks
from runs.engine.rerun import recovery
from runs.engine.rerun.forecast import Forecast
from runs.models import PipelineRun


def shown_parameters(run: PipelineRun) -> dict[str, Any]:
    """Those that a rerun starts from."""
    return _as_named_now(run, run.parameters)


def _as_named_now(run: PipelineRun, values: dict[str, Any]) -> dict[str, Any]:
    return renames.arguments_now(run.factory, run.pipeline_name, values, run.created_at)


@dataclass(frozen=True)
class Rerun:
    """The pipeline as it is now, with the earlier run's arguments except for `arguments`."""

    earlier: PipelineRun
    from_activity: str | None = None
    from_failure: bool = False
    arguments: Mapping[str, Any] = field(default_factory=dict)

    @property
    def partial(self) -> bool:
        return bool(self.from_activity or self.from_failure)

    def prepare(self, invoker: launch.Invoker | None = None, *, join: bool = True) -> PipelineRun:
        """An unsaved run, or `Refused`."""
        earlier = self.earlier
        if earlier.is_debug:
            raise Refused("A debug run cannot be rerun. Debug the pipeline again in its editor.")
        if join and not earlier.finished:
            raise Refused(
                f"The run is {earlier.status}. Wait for it or cancel it before you rerun it."
            )
        pipeline = earlier.factory.definitions.named("pipeline", earlier.pipeline_name)
        invoker = invoker or launch.Invoker(
            scheduled_time=earlier.scheduled_time,
            window_start=earlier.window_start,
            window_end=earlier.window_end,
        )
        run = launch.prepare(pipeline, self._given(), invoker, timezone.now())
        run.keep_secrets(earlier.secrets)
        launch.show_parameters(run)
        if join:
            recovery.join(run, earlier)
        if self.partial:
            start = self._start_in(run)
            recovery.recover(
                run, earlier, from_activity=start, from_failure=not start, keep_failures=bool(start)
            )
        return run

    def _given(self) -> dict[str, Any]:
        """A secret that was not set is left to the default, and a mask keeps what it hid."""
        earlier, declared = self.earlier, self.earlier.pipeline.parameters
        kept = {
            name: value
            for name, value in (earlier.arguments or {}).items()
            if not lacks_secret(name, declared[name], value)
        }
        given = {key_of(name): value for name, value in _as_named_now(earlier, kept).items()}
        for name, value in self.arguments.items():
            shown = member(shown_parameters(earlier), name) or ""
            if not (has_mask(shown) and has_mask(str(value))):
                given[key_of(name)] = value
            elif to_text(value) != shown:
                raise Refused(f"Part of the parameter '{name}' is a mask. Give all of its value.")
        return given

    def _start_in(self, run: PipelineRun) -> str | None:
        if not self.from_activity:
            return None
        for activity in run.pipeline.walk():
            if key_of(activity.name) == key_of(self.from_activity):
                return activity.name
        raise Refused(
            f"Pipeline '{run.pipeline_name}' has no activity named '{self.from_activity}'."
        )

    def forecast(self) -> Forecast | None:
        """What a partial rerun would keep. Raises `Refused` if the rerun cannot work."""
        run = self.prepare()
        rerun_risks.refuse_loss(self.earlier, self.from_activity)
        if not self.partial:
            return None
        forecast = Forecast(run, timezone.now())
        if forecast.obstacle:
            raise Refused(forecast.obstacle)
        return forecast

    def cautions(self, forecast: Forecast | None) -> list[str]:
        """What a person should know before it starts."""
        return list(rerun_risks.cautions(self.earlier, forecast))

    def refuse_if_mended(self, run: PipelineRun | None = None) -> None:
        """Someone else may have been quicker. `run` is this rerun, if it has been made."""
        if self.from_failure:
            rerun_risks.refuse_if_mended(self.earlier, run or self.prepare())

    def hold(self) -> None:
        """Keep the earlier run from retention and from other reruns, until the transaction ends."""
        if not self.partial:
            return
        runs = PipelineRun.objects.filter(run_id=self.earlier.run_id, pruning=False)
        if not list(runs.select_for_update(no_key=True).values_list("pk")):
            raise Refused("The run's results have passed out of the history. Rerun it whole.")

    def refuse_twin(self, run: PipelineRun) -> None:
        """Two people who mend the same failure must not each repeat what is left of it."""
        others = PipelineRun.objects.filter(group_id=run.group_id, ended_at=None).exclude(pk=run.pk)
        for other in others if self.partial else ():
            if recovery.same(other.arguments, run.arguments):
                raise Refused(
                    f"The run is being rerun already, as {other.run_id}. Wait, or cancel that."
                )


class Turn(Protocol):
    """A rerun whose pipeline run will only be made when its owner has room for it."""

    url: str

    def run(self) -> PipelineRun | None:
        """The run, once there is one. Raises `Refused` if there never will be."""

    def reason(self) -> str: ...

    def cancel(self) -> None: ...


class Owner(Protocol):
    """Follows how its runs end, as a window does, and so must start their reruns itself."""

    def explain(self, rerun: Rerun) -> str:
        """What the rerun would mean to it, if anything. Raises `Refused` if it cannot start."""

    def take(self, rerun: Rerun) -> Turn | None:
        """Start the rerun when it may go, unless it is none of its business."""

    def pending(self) -> Iterable[uuid.UUID]:
        """The earlier runs of the reruns that wait."""


# By the `origin_type` of their runs
OWNERS: dict[str, Owner] = {}
