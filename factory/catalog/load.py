"""Loading a whole source into a factory, all or nothing."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from django.db import transaction

from factory.access import audit
from factory.catalog import (
    changes,
    environments,
    factories,
    projects,
    registry,
    sections,
    unmasking,
)
from factory.catalog.history import loads
from factory.catalog.plans import TRIGGER_STATE, Plan, planning
from factory.catalog.readiness import Assessor
from factory.catalog.validate import Report, validate
from factory.connectors import folders
from factory.definitions import kinds, names
from factory.definitions.base import Json
from factory.definitions.sources import Source
from factory.errors import Refused
from factory.models import Definition, Factory, key_of


class LoadRefused(Refused):
    """The source has errors. `report` says what they are, as the message does."""

    def __init__(self, report: Report) -> None:
        self.report = report
        super().__init__("\n".join(["Nothing was loaded.", *report.errors]))


def load(
    source: Source,
    name: str,
    *,
    environment: str | None = None,
    sandbox: bool = False,
    prune: bool = False,
    may_bind: bool = True,
    origin: str = "",
    dry: bool = False,
    agreed: str = "",
) -> Report:
    """Create or update the factory `name`. `sandbox` can turn a sandbox on, but never off.

    Only an admin `may_bind`. For anyone else, the source's bindings are left out with a note.
    Without an `environment`, the factory's own is laid over the source.
    `origin` names the source in the history. `dry` and `agreed` are as in `planning`.
    """
    factories.check_name(name)
    if prune and not source.entries:
        raise Refused("Pruning with no definitions to keep would empty the factory.")
    # Checking is the slow part, so it stays outside the transaction.
    found = factories.find(name)
    source = environments.lay(
        source, environment, found, name=name, sandbox=sandbox, prune=prune, may_bind=may_bind
    )
    report = validate(source, found, name=name, sandbox=sandbox, prune=prune, assess=False)
    if report.errors:
        raise LoadRefused(report)
    source = replace(source, entries=report.kept)
    if len(name) < names.AZURE_SHORTEST_FACTORY_NAME:
        report.notes.append(f"Azure would refuse a factory name as short as '{name}'")

    with transaction.atomic():
        created = not factories.find(name)
        factory = _find_or_create(name, sandbox, by_admin=may_bind)
        if created and (whereabouts := folders.whereabouts(name)):
            report.notes.append(whereabouts)
        with (
            planning(factory, dry=dry, agreed=agreed, is_new=created) as report.plan,
            loads.recording(factory, origin, created=created) as recorded,
        ):
            if sandbox and not factory.sandbox:
                _refuse_in_service(factory, report.plan)
                factories.set_sandbox(factory, True)
            report.counts = _store(factory, source, prune)
            sections.apply(factory, source, prune=prune, may_bind=may_bind)
        summary = ", ".join(f"{count} {what}" for what, count in report.counts.items())
        audit.record("loaded", f"factory {factory}", factory=factory, detail=summary)
        # A factory that was made for a dry run goes too.
        if dry:
            report.assess(Assessor.of(factory))
            transaction.set_rollback(True)
    if not dry:
        if factory.sandbox and source.home and (source.settings or {}).get(projects.KEY):
            report.add_to_settings(projects.deploy_named(factory, source.home))
        report.assess(Assessor.of(factory))
    report.number = None if dry else recorded.number
    return report


def _find_or_create(name: str, sandbox: bool, *, by_admin: bool) -> Factory:
    try:
        return factories.find(name) or factories.create(name, sandbox=sandbox, by_admin=by_admin)
    except Refused:
        if found := factories.find(name):  # another load created it meanwhile
            return found
        raise


def _refuse_in_service(factory: Factory, plan: Plan) -> None:
    """The laptop's command, in the wrong home, would have production succeed on substitutes."""
    started = [name for name, _ in plan.before.named(TRIGGER_STATE)]
    if factory.environment or started:
        has = f"the environment '{factory.environment}'"
        has = f"the started trigger '{started[0]}'" if started else has
        raise Refused(
            f"Nothing was loaded: {factory} is live and has {has}, so a load does not make it a "
            "sandbox. Load under another name, or have an admin change it under Settings."
        )


def _store(factory: Factory, source: Source, prune: bool) -> dict[str, int]:
    entries = unmasking.loaded(source, factory)
    documents = [(each.kind, each.name, each.document or {}) for each in entries]
    given = {(kind, key_of(name)) for kind, name, _ in documents}
    stored = factory.definitions.all() if prune else ()
    return store(factory, documents, [x for x in stored if (x.kind, x.key) not in given])


def store(
    factory: Factory, documents: Iterable[tuple[str, str, Json]], unwanted: Iterable[Definition]
) -> dict[str, int]:
    """Write each (kind, name, document), and delete the `unwanted`. Lock every kind first."""
    change = replace(changes.change_by_actor(), pruning=True)
    stored = {(each.kind, each.key): each for each in factory.definitions.all()}
    counts: Counter[str] = Counter()
    written = []
    for kind, name, document in documents:
        old = stored.get((kind, key_of(name)))
        definition = changes.write(factory, kind, name, document, old)
        counts["unchanged" if not definition else "changed" if old else "created"] += 1
        if definition:
            written.append(definition)
    # No trigger is left to start a pipeline that is gone, and a binding goes once nothing uses it.
    order = {kinds.TRIGGER: -1, kinds.LINKED_SERVICE: 1}
    pruned = sorted(unwanted, key=lambda each: order.get(each.kind, 0))
    for definition in pruned:
        changes.erase(definition, change)
        counts["deleted"] += 1
    for definition in written:
        registry.handler(definition.kind).saved(definition, change)
    if any(each.kind == kinds.FACTORY for each in (*written, *pruned)):
        changes.follow_factory_file(factory)
    return dict(counts)
