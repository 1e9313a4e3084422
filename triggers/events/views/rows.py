"""Events beside what became of them."""

from collections.abc import Iterable
from dataclasses import dataclass

from factory.models import key_of
from runs.models import PipelineRun
from triggers.events.messages import Blob
from triggers.events.models import Event, Outcome, Verdict
from triggers.models import TriggerRun


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    run: TriggerRun | None  # None also once it has been pruned
    pipeline_runs: list[PipelineRun]

    @property
    def reason(self) -> str:
        """One that the overlap rule has queued goes on changing."""
        fired = self.run and self.verdict.outcome == Outcome.FIRED
        return self.run.reason if self.run and fired else self.verdict.reason

    @property
    def label(self) -> str:
        return Outcome(self.verdict.outcome).label


@dataclass(frozen=True)
class Row:
    event: Event
    results: list[Result]
    more: int  # triggers that it passed the filters of, beyond these

    @property
    def about(self) -> str:
        blob = Blob.named_by(self.event.subject)
        return blob.path if blob else self.event.subject or self.event.event_id


def rows_of(events: Iterable[Event], most: int, first: str = "") -> list[Row]:
    """`most` results for each event, beginning with that of the trigger named `first`."""
    verdicts = {event: _in_order(event, key_of(first)) for event in events}
    ids = [each.trigger_run_id for some in verdicts.values() for each in some[:most]]
    found = TriggerRun.objects.filter(trigger_run_id__in=ids).defer("body", "properties")
    runs = {run.trigger_run_id: run for run in found}
    started = PipelineRun.objects.filter(
        run_id__in=[run_id for run in found for run_id in run.run_ids]
    ).only("run_id", "pipeline_name", "status", "mocked")
    by_id = {str(each.run_id): each for each in started}

    def result(verdict: Verdict) -> Result:
        run = runs.get(verdict.trigger_run_id)
        run_ids = (
            run.run_ids if run and verdict.outcome not in (Outcome.REPEAT, Outcome.LATE) else []
        )
        return Result(verdict, run, [by_id[each] for each in run_ids if each in by_id])

    return [
        Row(
            event,
            [result(each) for each in some[:most]],
            sum(each.outcome != Outcome.FILTERED for each in some[most:]),
        )
        for event, some in verdicts.items()
    ]


def _in_order(event: Event, first: str) -> list[Verdict]:
    verdicts = [Verdict(*each) for each in event.verdicts]
    return sorted(verdicts, key=lambda each: key_of(each.trigger) != first)
