"""From a reference in an activity to a dataset or linked service that is ready to use."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol
from uuid import UUID

from factory.access import vault
from factory.connectors import made_up, options, seal
from factory.connectors.errors import ConnectorError
from factory.definitions import kinds, vaults
from factory.definitions.arguments import bind, unsupplied
from factory.definitions.base import Json, member
from factory.definitions.masks import refuse_unset
from factory.definitions.pipelines import Parameter
from factory.definitions.secrets import BINDING, secret_values, telling_values, unset_secrets
from factory.definitions.shapes.spelling import slips_in
from factory.errors import Refused
from factory.expressions import ExpressionError, Scope, evaluate, to_text
from factory.models import Binding, Definition, Factory, key_of

if TYPE_CHECKING:
    from factory.connectors.identity.key_vault import KeyVault

# The type of a linked service that has no definition, where its dataset's type tells.
_SERVICE_TYPES = {
    "azuresqldwtable": "AzureSqlDW",
    "azuresqlmitable": "AzureSqlMI",
    "azuresqltable": "AzureSqlDatabase",
    "oracletable": "Oracle",
    "restresource": "RestService",
    "sqlservertable": "SqlServer",
}

UNCONFIRMED = (
    "The binding of '{}' is on hold, so nothing is connected. An admin can save it again or "
    "remove it, under Settings."
)


class BeforeEffect(Protocol):
    """Is told just before a connector does what a second attempt would do again."""

    def __call__(self, effect: str, *, sole_copy: UUID | None = None) -> None:
        """`effect` follows "had begun". It makes `sole_copy` the only file with some data."""


def unheard(effect: str, *, sole_copy: UUID | None = None) -> None:
    """Outside an attempt, nothing starts again."""


@dataclass
class LinkedService:
    name: str
    type: str
    # `typeProperties`, evaluated. Read it through `get`, which fetches secrets: a sandbox
    # never asks for those, so it runs without them.
    properties: Json = field(repr=False)
    resolver: "Resolver" = field(repr=False)

    @property
    def factory(self) -> Factory:
        return self.resolver.factory

    @cached_property
    def binding(self) -> str | None:
        """The folder or URL that replaces the definition, with its secrets filled in."""
        binding = self.resolver.binding_of(self.name)
        if binding is None:
            return None
        if binding.hold:
            raise ConnectorError(UNCONFIRMED.format(self.name), "InvalidBinding")
        if self.factory.sandbox and seal.way_out(binding.target):
            made_up.refuse_to_send(self.resolver.outgoing, self.name, self.resolver.reveal)
        target = vault.expand(self.factory, binding.target, self.resolver.secrets)
        self.resolver.secrets |= secret_values({BINDING: target})
        return target

    @property
    def sandboxed(self) -> bool:
        """Whether a local substitute takes the place of what the definition names."""
        return self.factory.sandbox and self.binding is None

    def get(self, *keys: str) -> Any:
        """A setting, in any letter case, with secrets as plain text. None if it is absent."""
        written = member(self.properties, *keys)
        refuse_unset(f"The linked service '{self.name}'", unset_secrets({keys[-1]: written}))
        value = self.resolver.reveal(written)
        self.resolver.secrets |= secret_values({keys[-1]: value})
        return value

    def text(self, *keys: str) -> str:
        value = self.get(*keys)
        return "" if value is None else to_text(value)


@dataclass
class Dataset:
    name: str
    type: str
    properties: Json  # `typeProperties`, evaluated
    structure: list[Json]  # the columns that `structure` declares, if any
    service: LinkedService
    schema: list[Json] = field(default_factory=list)  # a table's columns, as Studio imported them
    written: Any = field(default=None, repr=False)  # `typeProperties`, with its expressions

    @property
    def factory(self) -> Factory:
        return self.service.factory

    def get(self, *keys: str) -> Any:
        return member(self.properties, *keys)


class Resolver:
    """Takes references whose parameters have already been evaluated, or bare names."""

    # Whether connectors must stop short of the network.
    is_offline = False
    # Whether databases are opened for reading only. `before_effect` must then raise.
    is_read_only = False

    def __init__(
        self,
        factory: Factory,
        scope: Scope | None = None,
        before_effect: BeforeEffect = unheard,
        is_sole_copy: Callable[[UUID], bool] = lambda file: False,
    ) -> None:
        self.factory = factory
        self.scope = scope or Scope()
        self.before_effect = before_effect
        self.is_sole_copy = is_sole_copy  # whether an attempt said so, and has not succeeded
        self.secrets: set[str] = set()
        # The settings of the activity and its datasets, any of which may be sent to a server.
        self.outgoing: list[Any] = []
        self.vaults = vault.Vaults(factory)
        # What a debug run has in place of published definitions, by kind and key.
        self.drafts: dict[tuple[str, str], Definition] = {}

    def binding_of(self, service: str) -> Binding | None:
        used = self.factory.bindings.exclude(hold=Binding.Hold.LEFT_OUT)
        return used.filter(key=key_of(service)).first()

    def dataset(self, reference: Any) -> Dataset:
        name, properties, arguments = self._find("dataset", reference)
        options.refuse_misspelt(kinds.DATASET, properties, f"the dataset '{name}'")
        keys = ("typeProperties", "structure", "linkedServiceName")
        settings, structure, service = self._evaluate(
            f"dataset '{name}'",
            [member(properties, key) for key in keys],
            replace(self.scope, dataset=arguments),
        )
        refuse_unset(
            f"The dataset '{name}'",
            unset_secrets({"typeProperties": settings, "linkedServiceName": service}),
        )
        self.outgoing.append(settings)
        type_name, schema = str(member(properties, "type")), member(properties, "schema")
        pool = None if service else member(properties, "sqlPool")
        presumed_type = _SERVICE_TYPES.get(type_name.lower(), "")
        return Dataset(
            name,
            type_name,
            settings or {},
            structure if isinstance(structure, list) else [],
            self.sql_pool(pool) if pool else self.linked_service(service, presumed_type),
            schema if isinstance(schema, list) else [],
            member(properties, "typeProperties"),
        )

    def linked_service(self, reference: Any, presumed_type: str = "") -> LinkedService:
        """Repositories often leave linked services out. A binding can take the place of one."""
        name = _name_in(reference)
        if not self._service(name) and self._is_bound(name):
            return LinkedService(name, presumed_type, {}, self)
        name, properties, arguments = self._find("linkedService", reference)
        if slips_in(kinds.LINKED_SERVICE, properties) and not self.binding_of(name):
            owner = f"the linked service '{name}'"
            options.refuse_misspelt(kinds.LINKED_SERVICE, properties, owner)
        settings = self._evaluate(
            f"linked service '{name}'",
            member(properties, "typeProperties") or {},
            replace(self.scope, linked_service=arguments),
        )
        return LinkedService(name, str(member(properties, "type")), settings, self)

    def sql_pool(self, reference: Any) -> LinkedService:
        """Synapse names a pool of its workspace: here, the linked service of that name."""
        name = _name_in(reference)
        if name and self.factory.sandbox and not self._service(name):
            return LinkedService(name, "AzureSqlDW", {}, self)
        return self.linked_service(name, "AzureSqlDW")

    def credential(self, reference: Any) -> Callable[[str], Any]:
        """Gives the settings of one of the factory's credentials, and its `type`."""
        name, properties, _ = self._find("credential", reference)
        written = member(properties, "typeProperties") or {}
        settings = self._evaluate(f"credential '{name}'", written, self.scope)
        kind = str(member(properties, "type"))
        return LinkedService(name, kind, {**settings, "type": kind}, self).get

    @cached_property
    def key_vault(self) -> "KeyVault":
        from factory.connectors.identity.key_vault import KeyVault

        return KeyVault(self)

    def reveal(self, value: Any) -> Any:
        """Any JSON, with each SecureString and Key Vault reference replaced by its text."""
        if isinstance(value, list):
            return [self.reveal(item) for item in value]
        if not isinstance(value, dict):
            return value
        match str(member(value, "type")).lower():
            case "securestring":
                secret = to_text(member(value, "value"))
            case "azurekeyvaultsecret":
                ask = vaults.ask_of(value, self._service, self.scope)
                is_in_azure = self.vaults.is_in_azure(ask)
                secret = self.key_vault.value(value) if is_in_azure else self.vaults.value(ask)
            case _:
                return {key: self.reveal(item) for key, item in value.items()}
        self.secrets.add(secret)
        return secret

    def _service(self, name: str) -> Json | None:
        found = self.named("linkedService", name)
        return found[1] if found else None

    def named(self, kind: str, name: str) -> tuple[str, Json] | None:
        """Its own spelling of the name, and its document."""
        published = self.factory.definitions.filter(kind=kind, key=key_of(name))
        found = self.drafts.get((kind, key_of(name))) or published.first()
        return (found.name, found.document) if found else None

    def _is_bound(self, service: str) -> bool:
        return self.factory.bindings.filter(key=key_of(service)).exists()

    def _find(self, kind: str, reference: Any) -> tuple[str, Json, Json]:
        label = kinds.label(kind)
        if not (name := _name_in(reference)):
            raise ConnectorError(f"A reference to a {label} is missing.", "InvalidReference")
        definition = self.named(kind, name)
        if definition is None:
            advice = " Define it, or bind that name." if kind == kinds.LINKED_SERVICE else ""
            raise ConnectorError(f"There is no {label} named '{name}'.{advice}", "InvalidReference")
        name, properties = definition[0], definition[1].get("properties") or {}
        declared = member(properties, "parameters") or {}
        given = member(reference, "parameters") or {}
        self.secrets |= secret_values(given) | secret_values(declared)
        # A bare name asks only about the service, and a binding replaces its settings.
        is_used = isinstance(reference, dict) and (kind == "dataset" or not self.binding_of(name))
        if is_used and (lacking := unsupplied(properties, given)):
            raise ConnectorError(
                f"No value provided for Parameter '{lacking[0]}', which has no default in the "
                f"{label} '{name}'.",
                "BadRequest",
            )
        parameters = {key: Parameter.model_validate(each) for key, each in declared.items()}
        try:
            arguments = bind(parameters, self.reveal(given))
        except Refused as error:
            message = f"The {label} '{name}': {error.message}"
            raise ConnectorError(message, error.code) from error
        self.secrets.update(
            value
            for key, value in arguments.items()
            if parameters[key].type == "SecureString" and value and isinstance(value, str)
        )
        return name, properties, arguments

    def _evaluate(self, label: str, value: Any, scope: Scope) -> Any:
        try:
            return evaluate(value, scope)
        except ExpressionError as error:
            self.secrets |= telling_values(value, self.factory.siblings())  # it quotes them
            message = f"In the {label}: {error.sparing(self.secrets)}"
            raise ConnectorError(message, "InvalidTemplate") from None


def _name_in(reference: Any) -> str:
    name = reference if isinstance(reference, str) else member(reference, "referenceName")
    return name if isinstance(name, str) else ""
