import time
from typing import Any

from django.core.management.base import CommandError, CommandParser

from factory.definitions.times import iso
from factory.management import arguments
from factory.models import Factory
from factory.site import command
from factory.text import counted
from runs.health import why_idle
from triggers import lifecycle
from triggers.models import Trigger, TriggerRunStatus
from triggers.schedule import backfills
from triggers.schedule.backfills import preview, turns
from triggers.schedule.models import Backfill, BackfillStatus

POLL_SECONDS = 0.25


class Command(command.Command):
    help = (
        "Fire a schedule trigger's past occurrences with their original scheduled times. "
        "With no range, list its backfills. Times are UTC unless they have an offset."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="the trigger's name")
        parser.add_argument("--factory", required=True)
        when: dict[str, Any] = {"type": arguments.time, "metavar": "TIME"}
        what = parser.add_mutually_exclusive_group()
        what.add_argument("--at", **when, help="fire this one occurrence now")
        what.add_argument("--cancel", type=int, metavar="ID", help="cancel this backfill")
        what.add_argument("--from", **when, dest="start", help="the range's start, included")
        parser.add_argument("--to", **when, dest="end", help="the range's end, included")
        parser.add_argument(
            "--concurrency", type=int, default=1, help="occurrences at a time; 1 by default"
        )
        parser.add_argument(
            "--only-missing", action="store_true", help="leave out those that have succeeded"
        )
        parser.add_argument("--dry-run", action="store_true", help="only list the occurrences")
        parser.add_argument(
            "--wait", action="store_true", help="show progress; status 1 unless all succeed"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        for_range = any(
            options[name] for name in ("start", "end", "only_missing", "dry_run", "wait")
        )
        if for_range and not (options["start"] and options["end"]):
            raise CommandError("--from and --to go together, and the other options need both.")
        trigger = lifecycle.find(Factory.objects.named(options["factory"]), options["name"])
        if for_range:
            self._backfill(trigger, options)
        elif options["at"]:
            self._fire(trigger, options)
        elif options["cancel"] is not None:
            self._cancel(trigger, options["cancel"])
        else:
            lines = [_progress(backfill) for backfill in trigger.backfills.order_by("id")]
            self.stdout.write("\n".join(lines) or f"'{trigger}' has no backfills.")

    def _backfill(self, trigger: Trigger, options: dict[str, Any]) -> None:
        span = options["start"], options["end"]
        self._show(trigger, preview.of(trigger, *span), options)
        if options["dry_run"]:
            return
        backfill = backfills.create(
            trigger, *span, options["concurrency"], only_missing=options["only_missing"]
        )
        self.stdout.write(f"Started backfill {backfill.pk}, {backfill.concurrency} at a time.")
        self._mention_cluster()
        if options["wait"]:
            self._wait(backfill)

    def _show(self, trigger: Trigger, planned: preview.Preview, options: dict[str, Any]) -> None:
        self.stdout.write(f"{counted(planned.total, 'occurrence')}:")
        for occurrence in planned.first:
            self.stdout.write(f"  {iso(occurrence)}")
        if more := planned.unlisted:
            self.stdout.write(f"  and {more:,} more, up to {iso(planned.last)}")
        before = preview.fired_before(trigger, planned, only_missing=options["only_missing"])
        if before and not options["only_missing"]:
            before.append("--only-missing leaves out those that have succeeded.")
        notes = [planned.cut_short, *before, turns.in_words(trigger, options["concurrency"])]
        for note in filter(None, notes):
            self.stdout.write(note)

    def _wait(self, backfill: Backfill) -> None:
        shown = ""
        while not backfill.finished:
            time.sleep(POLL_SECONDS)
            try:
                backfill.refresh_from_db()
            except Backfill.DoesNotExist:
                raise CommandError("The trigger has been deleted.") from None
            if (line := _progress(backfill)) != shown:
                self.stdout.write(shown := line)
        if backfill.status != BackfillStatus.SUCCEEDED:
            ending = f"{backfill} ended as {backfill.status}, with {backfill.progress}."
            raise CommandError(f"{ending} {backfill.reason}".strip())

    def _fire(self, trigger: Trigger, options: dict[str, Any]) -> None:
        run = backfills.fire_now(trigger, options["at"])
        for pipeline, run_id in run.pipeline_runs:
            self.stdout.write(f"Started '{pipeline}' as run {run_id}.")
        if run.status == TriggerRunStatus.FAILED:
            raise CommandError(run.reason)
        self._mention_cluster()

    def _cancel(self, trigger: Trigger, backfill_id: int) -> None:
        backfill = trigger.backfills.filter(id=backfill_id).first()
        if backfill is None:
            raise CommandError(f"'{trigger}' has no backfill {backfill_id}.")
        backfills.cancel(backfill)
        self.stdout.write(_progress(backfill))

    def _mention_cluster(self) -> None:
        if reason := why_idle():
            self.stdout.write(reason)


def _progress(backfill: Backfill) -> str:
    span = f"{iso(backfill.start)} to {iso(backfill.end)}"
    return f"{backfill}, {span}: {backfill.status}, {backfill.progress}"
