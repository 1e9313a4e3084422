"""What people do to triggers and trigger runs, from pages, REST, the admin and commands."""

import uuid
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from factory.access import audit
from factory.catalog import changes, definitions
from factory.db import notify
from factory.definitions.shapes.spelling import refuse_harmful
from factory.errors import NotFound, Refused
from factory.fields import storable
from factory.models import Definition, Factory, document_of
from factory.text import counted
from triggers.kinds import kind_of, slips_of
from triggers.models import NO_RUN, Missed, Overlap, Trigger, TriggerRun, TriggerState
from triggers.overlap import queued

OPTIONS = {"overlap": Overlap, "missed": Missed}
MAX_REASON_CHARACTERS = 1000


def find(factory: Factory, name: str) -> Trigger:
    return Trigger.objects.filter(factory=factory).named(name)


def find_run(factory: Factory, trigger_run_id: str) -> TriggerRun:
    run = factory.trigger_runs.filter(trigger_run_id=storable(trigger_run_id)).first()
    if run is None:
        raise NotFound(f"There is no trigger run with the id '{trigger_run_id}'.")
    return run


def lock(trigger: Trigger) -> None:
    """Lock the trigger's row for the caller's transaction, and bring `trigger` up to date."""
    try:
        trigger.refresh_from_db(from_queryset=Trigger.objects.select_for_update())
    except Trigger.DoesNotExist:
        raise NotFound(f"The trigger '{trigger.name}' has been deleted.") from None


def outlook(trigger: Trigger) -> str:
    """What starting a stopped trigger would mean, to be shown before the user decides."""
    if trigger.started:
        return ""
    notes = [kind_of(trigger.type).outlook(trigger, timezone.now())]
    if trigger.waits_for and (count := queued([trigger]).count()):
        notes.append(f"Its {counted(count, 'queued firing')} will start.")
    return " ".join(filter(None, notes))


@transaction.atomic
def start(trigger: Trigger) -> str | None:
    """Returns what the user should know, which may be "", or None if it was started already."""
    _lock_with_factory(trigger)
    if trigger.started:
        return None
    kind, now = kind_of(trigger.type), timezone.now()
    require_pipelines(trigger)
    refuse_harmful(slips_of(document_of(trigger.version_id)), f"the trigger '{trigger.name}'")
    note = outlook(trigger)
    kind.starting(trigger, now)
    trigger.state, trigger.started_at, trigger.error = TriggerState.STARTED, now, ""
    trigger.stopped_at, trigger.stopped_by, trigger.stop_reason = None, "", ""
    trigger.subscribed = True
    _save_state(trigger)
    record("started", trigger, note)
    return note


@transaction.atomic
def stop(trigger: Trigger, reason: str = "") -> str | None:
    """Returns as `start` does. The pipeline runs that it started carry on."""
    if len(reason) > MAX_REASON_CHARACTERS:
        raise Refused(f"The reason may have at most {MAX_REASON_CHARACTERS:,} characters.")
    _lock_with_factory(trigger)
    if not trigger.started:
        return None
    halt(trigger, timezone.now(), by=audit.actor(), reason=reason.strip())
    record("stopped", trigger, reason)
    return " ".join(if_stopped(trigger))


def if_stopped(trigger: Trigger) -> list[str]:
    """What stopping it means for its work in hand, as sentences."""
    notes = kind_of(trigger.type).if_stopped(trigger)
    if trigger.waits_for and (count := queued([trigger]).count()):
        notes.append(f"Its {counted(count, 'queued firing')} will wait until it is started.")
    return notes


def if_deleted(trigger: Trigger) -> list[str]:
    notes = kind_of(trigger.type).if_deleted(trigger)
    if count := trigger.runs.filter(ended_at=None).count():
        notes.append(f"Its {counted(count, 'unfinished trigger run')} will be cancelled.")
    return notes


def require_deletable(trigger: Trigger) -> None:
    """Refuse in plain words, where the catalog would in Data Factory's."""
    obstacles = []
    if users := definitions.referrers(trigger.definition):
        names = ", ".join(f"{user.kind} '{user.name}'" for user in users)
        obstacles.append(
            f"'{trigger.name}' cannot be deleted while others depend on it: {names}. "
            "Remove the dependency there, or delete those first."
        )
    if trigger.started:
        obstacles.append(f"Stop '{trigger.name}' before you delete it.")
    if obstacles:
        raise Refused(" ".join(obstacles), target=trigger.name)


def halt(trigger: Trigger, now: datetime, *, by: str = "Headrace", reason: str = "") -> None:
    """Stop a locked trigger without an audit entry, as a kind does when it reaches its end."""
    kind_of(trigger.type).stopping(trigger, now)
    trigger.state, trigger.next_at = TriggerState.STOPPED, None
    trigger.stopped_at, trigger.stopped_by, trigger.stop_reason = now, by, reason
    _save_state(trigger)


def require_pipelines(trigger: Trigger) -> None:
    if not kind_of(trigger.type).needs_pipeline:
        return
    links = dict(trigger.links.values_list("pipeline_key", "pipeline_name"))
    found = Definition.objects.filter(factory=trigger.factory_id, kind="pipeline", key__in=links)
    absent = links.keys() - set(found.values_list("key", flat=True))
    if absent or not links:
        names = ", ".join(f"'{links[key]}'" for key in sorted(absent))
        cause = f"the factory has no pipeline named {names}" if absent else "it has no pipeline"
        raise Refused(
            f"Missing or invalid pipeline references for trigger {trigger.name}: {cause}.",
            target=trigger.name,
        )


@transaction.atomic
def set_options(trigger: Trigger, **options: str) -> None:
    """Set `overlap`, `missed` or both. A started trigger follows them from its next firing."""
    lock(trigger)
    changed = {name: value for name, value in options.items() if getattr(trigger, name) != value}
    for name, value in changed.items():
        if name not in kind_of(trigger.type).options:
            raise Refused(f"A {trigger.type} has no option '{name}'.")
        if value not in OPTIONS[name].values:
            raise Refused(f"'{name}' must be one of {', '.join(OPTIONS[name].values)}.")
        setattr(trigger, name, value)
    if changed:
        if "overlap" in changed and trigger.waits_for:
            trigger.waits_for = NO_RUN  # so that its queue is looked at again
        trigger.save(update_fields=[*changed, "waits_for"])
        notify.send()
        detail = ", ".join(f"{name}: {value}" for name, value in changed.items())
        record("changed", trigger, detail)


@transaction.atomic
def set_subscribed(trigger: Trigger, enabled: bool) -> None:
    lock(trigger)
    if trigger.subscribed != enabled:
        trigger.subscribed = enabled
        trigger.save(update_fields=["subscribed"])
        record(
            "changed", trigger, "subscribed to events" if enabled else "unsubscribed from events"
        )


@transaction.atomic
def rerun(run: TriggerRun) -> TriggerRun:
    """Make a new attempt with the trigger's current definition. The trigger may be stopped."""
    trigger = _lock_trigger_of(run)
    if not run.finished:
        raise Refused(f"The trigger run is {run.status}. Only a finished one can be rerun.")
    again = kind_of(trigger.type).rerun(trigger, run, timezone.now())
    trigger.save()
    _record_run("reran", run)
    notify.send()
    return again


@transaction.atomic
def cancel(run: TriggerRun) -> None:
    trigger = _lock_trigger_of(run)
    if run.finished:
        raise Refused(f"The trigger run cannot be cancelled: it has finished as {run.status}.")
    reason = f"Cancelled by {audit.actor()}."
    kind_of(trigger.type).cancel(trigger, run, timezone.now(), reason)
    trigger.save()
    _record_run("cancelled", run)
    notify.send()


@transaction.atomic
def fire_early(run: TriggerRun) -> TriggerRun:
    """Fire a waiting set with what it has. The trigger may be stopped."""
    trigger = _lock_trigger_of(run)
    if run.finished:
        raise Refused(f"The trigger run cannot be fired: it has finished as {run.status}.")
    fired = kind_of(trigger.type).fire_early(trigger, run, timezone.now())
    _record_run("fired", run)
    return fired


def record(action: str, trigger: Trigger, detail: str = "") -> None:
    audit.record(action, f"trigger {trigger.name}", factory=trigger.factory, detail=detail)


def _record_run(action: str, run: TriggerRun) -> None:
    target = f"trigger run {run.trigger_run_id}"
    audit.record(action, target, factory=run.factory, detail=f"of trigger {run.trigger_name}")


def _lock_trigger_of(run: TriggerRun) -> Trigger:
    trigger = Trigger(pk=run.trigger_id, name=run.trigger_name)
    try:
        lock(trigger)
    except NotFound:
        if not Trigger.objects.filter(factory=run.factory_id, key=run.trigger_key).exists():
            raise
        raise NotFound(
            f"The trigger run is of an earlier trigger named '{run.trigger_name}', "
            "which has been deleted."
        ) from None
    # A set's trigger run gets a new row when its wait ends.
    run.pk = find_run(trigger.factory, run.trigger_run_id).pk
    run.refresh_from_db()
    run.trigger = trigger
    return trigger


def _lock_with_factory(trigger: Trigger) -> None:
    # Edits hold the factory while they write the definition, whose etag the state is part of.
    changes.lock(trigger.factory)
    lock(trigger)


def _save_state(trigger: Trigger) -> None:
    trigger.save()
    # The state is part of the resource that REST serves.
    Definition.objects.filter(pk=trigger.definition_id).update(etag=uuid.uuid4())
    notify.send()
