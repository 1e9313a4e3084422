"""Secrets that are kept for a Key Vault linked service go by its name."""

from contextlib import suppress

from factory.access import variables, vault
from factory.catalog.registry import Follower, Rename
from factory.definitions import kinds, vaults
from factory.definitions.base import member
from factory.errors import Refused
from factory.expressions import ExpressionError
from factory.models import key_of


class Secrets(Follower):
    def check(self, rename: Rename) -> None:
        hosts = _hosts(rename)
        if rename.old_key not in hosts or not rename.is_other_key:
            return
        own, others = hosts.pop(rename.old_key), set(hosts.values())
        old, new = rename.old.lower(), rename.new.lower()
        # What is kept under the vault's own name is found whatever the linked service is called.
        stored = [
            set(map(str.lower, _stored(rename, name))) if name != own else set()
            for name in (old, new)
        ]
        if stored[1] or (stored[0] & set(map(str.lower, _stored(rename, new)))):
            raise Refused(f"Secrets are already stored for a vault named '{rename.new}'.")
        if stored[0] and (shared := {old, new} & others):
            raise Refused(
                f"Secrets are stored for '{rename.old}', and '{shared.pop()}' is also the name of "
                "another vault, which would lose or gain them."
            )
        before, after = (_variables(rename, name) | _variables(rename, own) for name in (old, new))
        if before != after:
            was, will = (vault.variable_for("", name) + "*" for name in (old, new))
            raise Refused(
                f"Its secrets come from variables that go by its name. Set {will} to the same "
                f"values as {was} where Headrace runs, and then rename it."
            )

    def follow(self, rename: Rename) -> None:
        if _hosts(rename).get(rename.new_key, rename.old.lower()) != rename.old.lower():
            rename.factory.secrets.filter(vault__iexact=rename.old).update(vault=rename.new)


def _hosts(rename: Rename) -> dict[str, str]:
    """The vault that each Key Vault linked service names, if any, by its key."""
    hosts = {}
    services = rename.factory.siblings().all(rename.kind)
    for name, document in services if rename.kind == kinds.LINKED_SERVICE else ():
        if str(member(document, "properties", "type")).lower() == "azurekeyvault":
            hosts[key_of(name)] = ""
            with suppress(ExpressionError):
                if not member(document, "properties", "parameters"):
                    hosts[key_of(name)] = vaults.host_of(document)
    return hosts


def _stored(rename: Rename, name: str) -> list[str]:
    return list(rename.factory.secrets.filter(vault__iexact=name).values_list("name", flat=True))


def _variables(rename: Rename, name: str) -> dict[str, str | None]:
    """Whether two that are withheld are alike is not for this factory to learn."""
    factory, prefix = rename.factory, vault.variable_for("", name)
    return {
        each.removeprefix(prefix): (
            None if variables.is_withheld(factory, each) else variables.read(factory, each)
        )
        for each in variables.names()
        if name and each.startswith(prefix) and vault.in_environment(factory, each)
    }
