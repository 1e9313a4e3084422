"""Vaults for readiness, whose factory may be yet to be stored or changed."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from factory.access import needs
from factory.access.models import Secret
from factory.access.variables import MissingSecret
from factory.access.vault import Vaults
from factory.definitions.siblings import Siblings
from factory.definitions.vaults import Ask
from factory.expressions.foreseeing import UNKNOWN, is_unknown
from factory.models import Factory


class ForeseenVaults(Vaults):
    """Claims nothing. Give `siblings` where the definitions are not the stored ones."""

    def __init__(self, factory: Factory, bound: Collection[str], siblings: Siblings | None) -> None:
        super().__init__(factory)
        self._bound = set(bound)
        self._siblings = siblings
        if factory.pk is None:
            self.stored = {}

    def value(self, ask: Ask) -> str:
        if is_unknown(ask.name) or self.is_in_azure(ask):
            return UNKNOWN
        if is_unknown(ask.host):
            ask = replace(ask, host="", is_computed=True)
        if self.source(ask) is None and self.state(ask) == "set":
            return UNKNOWN  # it is set for some vault, and the run chooses one
        return super().value(ask)

    @cached_property
    def needs(self) -> needs.Needs:
        return needs.among(self._siblings) if self._siblings else needs.of(self.factory)

    @cached_property
    def _claims(self) -> dict[str, tuple[str, str]]:
        if self._siblings:
            return {}
        claims = self.factory.secret_claims.filter(edition=self.needs.edition)
        return {each.source: (each.service, each.host) for each in claims}

    def _claim(self, ask: Ask, source: Secret | str) -> None:
        if ask.vault and (claim := self._claims.get(str(source).lower())):
            first = Ask(ask.name, *claim)
            if ask not in self._written(ask.name) and self._collide(ask, first):
                raise MissingSecret(self._ambiguity(ask, first), "SecretAmbiguous")
