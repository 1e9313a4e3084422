"""What connectors are sure to refuse. Their own code is asked, and stops short of the network."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from django.conf import settings

from factory.access.variables import MissingSecret
from factory.access.vault import Vaults
from factory.connectors import needs, options, registry
from factory.connectors.errors import Unsupported
from factory.connectors.files import datasets
from factory.connectors.files.compression import SUFFIXES, codec_name
from factory.connectors.files.stores.base import join
from factory.connectors.files.stores.connect import choose_store, store_of
from factory.connectors.http.client import HttpError
from factory.connectors.http.guard import OutsideSandbox, is_loopback
from factory.connectors.resolve import Dataset, LinkedService, Resolver
from factory.definitions import kinds, vaults
from factory.definitions.base import Json, member
from factory.definitions.pipelines import Pipeline
from factory.definitions.secrets import mask, secret_values
from factory.definitions.siblings import Siblings
from factory.definitions.vaults import Ask
from factory.errors import Refused
from factory.expressions import ExpressionError, Scope
from factory.expressions.foreseeing import UNKNOWN, foresee, is_unknown
from factory.models import Binding, Factory, key_of


@dataclass(frozen=True)
class Setup:
    """A factory as it is, or as a load would leave it. `factory` may be unsaved."""

    factory: Factory
    siblings: Siblings
    bindings: Mapping[str, Binding]  # by key
    vaults: Vaults


@dataclass(frozen=True)
class Lack:
    reason: str
    linked_service: str = ""  # if mending or binding that would help
    is_secret: bool = False  # if the Secrets page would
    is_fault: bool = False  # if validation reports it too, with its path
    code: str = field(default="", compare=False)  # that of the refusal


class Foresight(Resolver):
    """Collects the `lacks` of one activity."""

    is_offline = True

    def __init__(self, setup: Setup, scope: Scope, pipeline: Pipeline) -> None:
        super().__init__(setup.factory, scope)
        self.setup, self.pipeline = setup, pipeline
        self.vaults = setup.vaults
        self.lacks: list[Lack] = []
        self.cautions: list[str] = []  # what may fail, though the activity counts as runnable
        self.uses: list[needs.Need] = []
        self._service_in_use = ""
        self._read_unknown = False

    def note(
        self,
        reason: str,
        *,
        is_secret: bool = False,
        is_fault: bool = False,
        code: str = "",
    ) -> None:
        reason = mask(reason, known=self.secrets - {UNKNOWN}, data=True)
        service = "" if is_secret else self._service_in_use
        self.lacks.append(Lack(reason.replace(UNKNOWN, "…"), service, is_secret, is_fault, code))

    def caution(self, reason: str) -> None:
        self.cautions.append(mask(reason, known=self.secrets - {UNKNOWN}, data=True))

    def use(self, found: Iterable[needs.Need]) -> None:
        for each in found:
            name = mask(each.name, known=self.secrets - {UNKNOWN}, data=True)
            self.uses.append(replace(each, name=name))

    @contextmanager
    def noting(self, service: str = "") -> Iterator[None]:
        """A refusal ends the block, and is noted unless a run might fare better."""
        outer = self._service_in_use, self._read_unknown
        self._service_in_use, self._read_unknown = service, False
        try:
            yield
        except Refused as error:
            if self._is_certain(error):
                is_secret = isinstance(error, MissingSecret)
                self.note(self._reason(error), is_secret=is_secret, code=error.code)
        finally:
            self._service_in_use, self._read_unknown = outer

    def check_dataset(self, reference: Any, *, parsed: bool = True) -> Dataset | None:
        """`parsed` is false for an activity that never looks inside files. None if it is faulty."""
        name = member(reference, "referenceName")
        written = self.setup.siblings.properties(kinds.DATASET, str(name))
        service = member(written, "linkedServiceName", "referenceName")
        is_undefined = isinstance(service, str) and not self._service(service)
        with self.noting(service if is_undefined else ""):
            self.check_reachable(dataset := self.dataset(reference), parsed=parsed)
            return dataset
        return None

    def check_reachable(self, dataset: Dataset, *, parsed: bool = True) -> None:
        if not datasets.has_files(dataset):
            self.check_service(dataset.service, lambda _: datasets.tables_for(dataset).foresee())
            return
        self.check_store(dataset.service)
        join(options.text(dataset.get("location") or dataset.properties, "folderPath"))
        if parsed:
            self.lacks += map(Lack, _unreadable(dataset))

    def check_files(
        self, dataset: Dataset, settings: Json, *, changes: bool = False, is_used: bool = True
    ) -> None:
        """`settings` are the activity's `storeSettings`. A Delete does not use its files."""
        with suppress(Refused):  # which `check_dataset` has noted
            choose_store(dataset.service, {})
            with self.noting():
                store_of(dataset, settings, changes=changes)
            self.use(needs.of_files(dataset, settings, is_made=changes) if is_used else ())

    def check_rows(self, dataset: Dataset, settings: Any, *, is_sink: bool = False) -> None:
        """For a dataset whose rows are read or written. `settings` are the source or sink."""
        if not (isinstance(settings, dict | None) and isinstance(dataset.properties, dict)):
            return
        if not datasets.has_files(dataset):
            with self.noting():
                datasets.tables_for(dataset).foresee_table(dataset, settings or {}, is_sink=is_sink)
            self.use(needs.of_table(dataset, settings or {}, is_sink=is_sink))
        elif not any(_unreadable(dataset)):
            datasets.format_of(dataset, settings or {}).foresee(is_sink=is_sink)

    def check_named(
        self, reference: Any, use: Callable[[LinkedService], Any], presumed_type: str = ""
    ) -> None:
        with self.noting(str(member(reference, "referenceName") or "")):
            use(self.linked_service(reference, presumed_type))

    def check_store(self, service: LinkedService) -> None:
        self.check_service(service, lambda each: choose_store(each, {}).foresee())

    def check_service(self, service: LinkedService, use: Callable[[LinkedService], Any]) -> None:
        with self.noting(service.name):
            use(service)

    def secret(self, ask: Ask) -> str:
        """One that is not set is noted, and the check goes on."""
        try:
            return self.vaults.value(ask)
        except MissingSecret as error:
            self.note(error.message, is_secret=True)
            return UNKNOWN

    def reveal(self, value: Any) -> Any:
        if vaults.is_reference(value):
            ask = vaults.ask_of(value, self._service, self.scope)
            if self.vaults.is_in_azure(ask) and not is_unknown(ask.name):
                self.key_vault.value(value)
            self.secrets.add(text := self.secret(ask))
        else:
            text = super().reveal(value)
        self._read_unknown |= isinstance(text, str) and is_unknown(text)
        return text

    def binding_of(self, service: str) -> Binding | None:
        binding = self.setup.bindings.get(key_of(service))
        return None if binding is None or binding.hold == Binding.Hold.LEFT_OUT else binding

    def _is_bound(self, service: str) -> bool:
        return key_of(service) in self.setup.bindings

    def named(self, kind: str, name: str) -> tuple[str, Json] | None:
        return self.setup.siblings.named(kind, name)

    def _find(self, kind: str, reference: Any) -> tuple[str, Json, Json]:
        given = member(reference, "parameters")
        if not isinstance(given, dict):
            return super()._find(kind, reference)
        known, unknown = without_unknown(given)
        reference = {"referenceName": member(reference, "referenceName"), "parameters": known}
        name, properties, arguments = super()._find(kind, reference)
        return name, properties, with_unknown(arguments, unknown)

    def _evaluate(self, label: str, value: Any, scope: Scope) -> Any:
        try:
            return foresee(value, replace(scope, gaps=set()))
        except ExpressionError as error:
            reason = error.sparing(secret_values(value, self.setup.siblings)).reason
            raise Unsupported(f"In the {label}: {reason}", "InvalidTemplate") from None

    def _reason(self, error: Refused) -> str:
        if isinstance(error, OutsideSandbox):
            return f"A sandbox does not call {error.host}, unless HEADRACE_SANDBOX_HOSTS lists it."
        if isinstance(error, HttpError) and self.secrets:
            # It quotes part of the address, in which no secret could be recognised.
            return "Its address does not start with http:// or https:// and a host."
        return error.message

    def _is_certain(self, error: Refused) -> bool:
        if isinstance(error, OutsideSandbox):
            return _is_refused_anyway(error.host)
        if is_unknown(error.message):
            return False
        is_lacking = isinstance(error, Unsupported | MissingSecret) or error.code == "SecretNotSet"
        return is_lacking or not self._read_unknown


def without_unknown(given: Json) -> tuple[Json, Json]:
    """Arguments to bind, and those set aside because their type cannot be checked yet."""
    unknown = {
        key: each for key, each in given.items() if isinstance(each, str) and UNKNOWN in each
    }
    return given | dict.fromkeys(unknown), unknown


def with_unknown(arguments: Json, unknown: Json) -> Json:
    folded = {key_of(key): each for key, each in unknown.items()}
    return {key: folded.get(key_of(key), each) for key, each in arguments.items()}


def _is_refused_anyway(host: str) -> bool:
    """Whether a sandbox refuses the host, whatever a run fills in."""
    if not is_unknown(host):
        return True
    known = host.replace(UNKNOWN, "")
    pattern = ".*".join(map(re.escape, host.split(UNKNOWN)))
    is_listed = any(re.match(pattern, each.strip().lower()) for each in settings.SANDBOX_HOSTS)
    return bool(re.search(r"\.[a-z]", known)) and not is_loopback(known) and not is_listed


def _unreadable(dataset: Dataset) -> Iterator[str]:
    name, file_format = dataset.name, str(datasets.format_name(dataset.type, dataset.properties))
    is_known = file_format.lower() == "binary" or registry.formats.find(file_format)
    if not is_known and not is_unknown(file_format):
        yield f"The dataset '{name}' is in {file_format} format, which Headrace does not have."
    codec = codec_name(dataset.type, dataset.properties)
    if codec.isalnum() and codec not in SUFFIXES:
        yield f"The dataset '{name}' uses {codec} compression, which Headrace does not have."
