"""What loaded factories need of this machine. Readiness finds it, and this picks what to report."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from django.conf import settings

from factory.catalog.readiness import Assessor
from factory.connectors.databases.kinds import dialect_of
from factory.connectors.errors import Unsupported
from factory.connectors.files import datasets
from factory.connectors.files.stores.connect import choose_store
from factory.connectors.foresight import Lack
from factory.connectors.inspection import holds_files
from factory.connectors.resolve import LinkedService
from factory.connectors.spark import isolation
from factory.definitions import kinds
from factory.doctor.examination import guarded
from factory.doctor.findings import Finding, advice, check, failed, ok
from factory.models import Factory
from factory.text import listed

_LACKING = {"DriverNotInstalled": "an extra", "SecretNotSet": "a secret"}


def of_each(look: Callable[[Factory], Iterable[Finding]]) -> Iterator[Finding]:
    for factory in Factory.objects.order_by("name"):
        yield from guarded(partial(look, factory), f"The check of '{factory}'")


def to_mend(factory: Factory, lacks: Iterable[tuple[str, Lack]]) -> Iterator[Finding]:
    """Given who lacks what. The rest is for the factory's authors, and its pages show it."""
    users: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for user, lack in lacks:
        if what := "a secret" if lack.is_secret else _LACKING.get(lack.code):
            users[what, lack.reason][user] = None
    for (what, reason), found in users.items():
        yield failed(f"'{factory}' lacks {what} for {listed(found, most=3)}.", reason)


@check(
    "factories", needs_tables=True, otherwise=ok("No pipeline or binding lacks a secret or extra.")
)
def needs() -> Iterator[Finding]:
    return of_each(lambda factory: to_mend(factory, _lacks(factory)))


def _lacks(factory: Factory) -> Iterator[tuple[str, Lack]]:
    assessor = Assessor.of(factory)
    for pipeline in factory.definitions.filter(kind=kinds.PIPELINE).order_by("key"):
        for gap in assessor.report(pipeline.name).missing:
            yield f"{gap.pipeline}/{gap.activity}", gap.lack
    for binding in factory.bindings.filter(hold="").order_by("key"):
        foresight = assessor.foresight()
        foresight.check_named({"referenceName": binding.linked_service}, _foresee)
        yield from ((f"the binding of {binding}", lack) for lack in foresight.lacks)


def _foresee(service: LinkedService) -> None:
    if service.binding is None:  # asking for it fills its secrets in
        return
    if holds_files(service):
        choose_store(service, {}).foresee()
    elif dialect_of(service.type):
        datasets.tables_of(service).foresee()


@check("notebooks", needs_tables=True)
def notebooks() -> Iterator[Finding]:
    if not (reason := isolation.lack()):
        yield ok("They can be isolated.")
    elif found := list(of_each(partial(_without_isolation, reason))):
        yield from found
    else:
        yield ok(f"No factory has any. They could not be isolated. {reason}")


def _without_isolation(reason: str, factory: Factory) -> Iterator[Finding]:
    has_own = factory.definitions.filter(kind=kinds.NOTEBOOK).exists()
    if has_own or any(reason in lack.reason for _, lack in _lacks(factory)):
        try:
            isolation.is_used(factory.sandbox)
        except Unsupported:
            yield failed(f"Those of '{factory}' cannot run, as they cannot be isolated.", reason)
        else:
            yield advice(f"Those of '{factory}' run without isolation.", reason)
    elif settings.NOTEBOOKS_WITHOUT_ISOLATION and not factory.sandbox:
        yield advice(f"Any that '{factory}' has would run without isolation.", reason)
