"""Headrace's substitute for Key Vault: a store for each factory, then the environment.

A sandbox has only its store, and gets a made-up value for any other secret. A factory that
may sign in to Azure leaves any other to the real vault.
"""

import os
import re
from functools import cache, cached_property
from typing import Literal
from urllib.parse import quote

from django.db import transaction

from factory.access import audit, azure_permits, needs, variables
from factory.access.models import Secret
from factory.access.variables import PREFIX, MissingSecret
from factory.definitions import kinds
from factory.definitions.masks import MASK, UNSET
from factory.definitions.vaults import Ask
from factory.errors import Refused
from factory.models import Factory, key_of

MADE_UP = "made-up-secret-"
REFERENCE = re.compile(r"\$\{([^{}]*)\}")

State = Literal["set", "in Azure", "made up", "missing", "ambiguous", "withheld"]


def variable_for(name: str, vault: str = "") -> str:
    return PREFIX + re.sub(r"[^A-Z0-9]", "_", (f"{vault}__{name}" if vault else name).upper())


def in_environment(factory: Factory, variable: str) -> bool:
    """For a sandbox there are no variables. One that is there may still be withheld."""
    return not factory.sandbox and variable in os.environ


def secret(factory: Factory, name: str) -> str:
    return Vaults(factory).value(Ask(name))


class Vaults:
    """One factory's secrets, as they are when it is first asked."""

    def __init__(self, factory: Factory) -> None:
        self.factory = factory
        self._written = cache(self._find_written)

    def value(self, ask: Ask) -> str:
        if lack := self.lack(ask):
            codes = {"ambiguous": "SecretAmbiguous", "withheld": "SecretWithheld"}
            raise MissingSecret(lack, codes.get(self.state(ask)))
        source = self.source(ask)
        if source is None:
            return f"{MADE_UP}{ask.name}{f'-in-{ask.vault}' if ask.vault else ''}".lower()
        self._claim(ask, source)
        if isinstance(source, Secret):
            return str(source.value)
        return variables.read(self.factory, source)

    def state(self, ask: Ask) -> State:
        if self._withheld(ask):
            return "withheld"
        if self.source(ask):
            return "ambiguous" if self._rival(ask) else "set"
        if ask.is_computed and self._is_set_for_some_vault(ask.name):
            return "set"
        if self.is_in_azure(ask):
            return "in Azure"
        return "made up" if self.factory.sandbox else "missing"

    def is_in_azure(self, ask: Ask) -> bool:
        """Whether to ask the real vault, and not `value`."""
        return bool(ask.host or ask.is_computed) and not self.source(ask) and self.may_sign_in

    @cached_property
    def may_sign_in(self) -> bool:
        return azure_permits.of(self.factory).is_allowed

    def lack(self, ask: Ask) -> str:
        """Why it cannot be read, if it cannot."""
        if variable := self._withheld(ask):
            return (
                f"{variables.why_withheld(self.factory, variable)} An admin can store a secret "
                f"'{ask.name}' of its own on the factory's Secrets page."
            )
        if rival := self._rival(ask):
            return self._ambiguity(ask, rival)
        if self.source(ask) or self.factory.sandbox or self.state(ask) == "set":
            return ""
        can_allow = (ask.host or ask.is_computed) and not self.may_sign_in
        return (
            f"The secret '{ask.name}' is not set. An admin can add it on the factory's Secrets "
            f"page, or set {variable_for(ask.name)} where Headrace runs."
            + (" Or allow Azure sign-in, to read it from Key Vault." if can_allow else "")
        )

    def source(self, ask: Ask) -> Secret | str | None:
        """The stored secret or the variable. What is set for the vault comes first.

        Only a stored secret takes the place of a withheld variable. Another variable, or the real
        vault, would give a value that nobody chose for this factory.
        """
        if not ask.name.isprintable():
            return None
        own = [ask.host, ask.service, *(self.needs.services.get(ask.host, ()) if ask.host else ())]
        for vaults in (list(filter(None, own)), [""]):
            for vault in vaults:
                if stored := self.stored.get((vault.lower(), ask.name.lower())):
                    return stored
            for vault in vaults:
                if in_environment(self.factory, variable := variable_for(ask.name, vault)):
                    if variables.is_withheld(self.factory, variable):
                        return self.stored.get(("", ask.name.lower())) or variable
                    return variable
        return None

    def _withheld(self, ask: Ask) -> str:
        source = self.source(ask)
        is_withheld = isinstance(source, str) and variables.is_withheld(self.factory, source)
        return str(source) if is_withheld else ""

    @cached_property
    def needs(self) -> needs.Needs:
        return needs.of(self.factory)

    @cached_property
    def stored(self) -> dict[tuple[str, str], Secret]:
        return {
            (each.vault.lower(), each.name.lower()): each for each in self.factory.secrets.all()
        }

    @cached_property
    def _bound(self) -> set[str]:
        return set(self.factory.bindings.filter(hold="").values_list("key", flat=True))

    def _is_set_for_some_vault(self, name: str) -> bool:
        ending = "__" + variable_for(name).removeprefix(PREFIX)
        return any(stored == name.lower() for _, stored in self.stored) or any(
            not (self.factory.sandbox or variables.is_withheld(self.factory, each))
            for each in variables.names()
            if each.endswith(ending)
        )

    def _find_written(self, name: str) -> list[Ask]:
        """What definitions spell out in full. A bound linked service asks for nothing."""
        asks = (
            need.ask
            for need in self.needs.named.get(name.lower(), ())
            if not need.ask.is_computed
            and not (need.kind == kinds.LINKED_SERVICE and key_of(need.definition) in self._bound)
        )
        return list(dict.fromkeys(asks))

    def _rival(self, ask: Ask) -> Ask | None:
        if not ask.vault or ask.is_computed:
            return None
        return next((each for each in self._written(ask.name) if self._collide(ask, each)), None)

    def _collide(self, ask: Ask, other: Ask) -> bool:
        if not ask.is_in_another_vault_than(other):
            return False
        source = self.source(ask)
        return source is not None and source == self.source(other)

    def _claim(self, ask: Ask, source: Secret | str) -> None:
        """Where expressions choose the name or the vault, a value stays with the first vault."""
        if not ask.vault or ask in self._written(ask.name):
            return
        claims, ours = self.factory.secret_claims, {"service": ask.service, "host": ask.host}
        key = {"edition": self.needs.edition, "source": str(source).lower()}
        claim, is_new = claims.get_or_create(**key, defaults=ours)
        first = Ask(ask.name, claim.service, claim.host)
        if is_new:
            claims.exclude(edition=self.needs.edition).delete()
        elif self._collide(ask, first):
            raise MissingSecret(self._ambiguity(ask, first), "SecretAmbiguous")
        elif ask.is_in_another_vault_than(first):  # which has a value of its own by now
            claims.filter(**key).update(**ours)

    def _ambiguity(self, ask: Ask, other: Ask) -> str:
        one, two = (
            (ask.vault, other.vault) if ask.host and other.host else (ask.service, other.service)
        )
        variable = "" if self.factory.sandbox else f", or set {variable_for(ask.name, one)}"
        return (
            f"The vaults '{one}' and '{two}' are both asked for '{ask.name}', and would get the "
            f"same value. An admin can store it for each vault on the Secrets page{variable}."
        )


def expand(factory: Factory, text: str, found: set[str] | None = None) -> str:
    """Replace each ${HEADRACE_SECRET_*} with the variable's value, adding it to `found`.

    As a URL's user or password it is escaped, or an @ in it would name another host.
    """

    def value_of(match: re.Match[str]) -> str:
        name = match[1]
        if not name.startswith(PREFIX):
            raise Refused(f"Only variables named {PREFIX}* can be read, not {match[0]}.")
        value = variables.read(factory, name)
        if found is not None:
            found.add(value)
        is_in_credentials = "://" in text[: match.start()] and "@" in text[match.end() :]
        return quote(value, safe=":") if is_in_credentials else value

    return REFERENCE.sub(value_of, text)


@transaction.atomic
def store(
    factory: Factory, name: str, value: str, *, vault: str = "", replace: bool = True
) -> None:
    if value.strip() in (MASK, UNSET):
        raise Refused("That is the mask that hides a secret. Enter the secret itself.")
    stored, created = Secret.objects.update_or_create(
        factory=factory,
        vault__iexact=vault,
        name__iexact=name,
        defaults={"vault": vault, "name": name, "value": value},
    )
    if not (created or replace):
        raise Refused(
            f"There is already a secret named '{stored}'. To change it, press its Replace."
        )
    audit.record("created" if created else "changed", f"secret {stored}", factory=factory)


@transaction.atomic
def remove(stored: Secret) -> None:
    audit.record("deleted", f"secret {stored}", factory=stored.factory)
    stored.delete()
