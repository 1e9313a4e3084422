"""What the provider's claims mean: groups, roles and a name."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from django.conf import settings

from factory.sso.errors import Denied

Claims = Mapping[str, Any]
RANKS = ["", "viewer", "operator", "editor", "admin"]


def groups_in(claims: Claims) -> list[str] | None:
    """None if the claim is absent."""
    found = _at(claims, settings.OIDC_ROLES_CLAIM)
    if found is None:
        return None
    listed = found if isinstance(found, list) else [found]
    return [each for each in listed if isinstance(each, str)]


def _at(value: object, path: str) -> object:
    """Dots lead into objects, but a key may have dots too, as a URL or a client's name does."""
    if not isinstance(value, Mapping):
        return None
    if path in value:
        return value[path]
    inner = (_at(value[key], path[len(key) + 1 :]) for key in value if path.startswith(f"{key}."))
    return next((found for found in inner if found is not None), None)


def is_overage(claims: Claims) -> bool:
    """Entra ID sends a pointer in place of more than 200 groups."""
    name, elsewhere = settings.OIDC_ROLES_CLAIM, claims.get("_claim_names")
    is_elsewhere = isinstance(elsewhere, Mapping) and name in elsewhere
    return is_elsewhere or (name == "groups" and name not in claims and "hasgroups" in claims)


def roles_in(claims: Claims) -> tuple[str, dict[str, str]]:
    """The general role, and the factories in which another holds."""
    groups = [] if is_overage(claims) else groups_in(claims) or []
    given = [settings.OIDC_ROLES[group] for group in groups if group in settings.OIDC_ROLES]

    def highest(factory: str) -> str:
        held: Iterable[str] = (roles.get(factory, roles.get("", "")) for roles in given)
        return max(held, key=RANKS.index, default="")

    general = highest("")
    named = {factory: highest(factory) for roles in given for factory in roles}
    return general, {factory: role for factory, role in named.items() if role != general}


def no_role(claims: Claims) -> Denied:
    claim = settings.OIDC_ROLES_CLAIM
    if is_overage(claims):
        reason = (
            "You are in too many groups for the provider to list them. An admin must have it "
            "send app roles, or only the groups that are assigned to Headrace."
        )
    elif groups_in(claims) is None:
        reason = f"The provider sent no claim '{claim}' for you. Ask an admin for a role."
    else:
        reason = f"Nothing in your claim '{claim}' gives one. Ask an admin for a role."
    return Denied(f"The provider knows you as {name_in(claims)}, who has no role here. {reason}")


def name_in(claims: Claims) -> str:
    """A name to show, which identifies nobody."""
    given = claims.get("preferred_username") or claims.get("email") or claims["sub"]
    name = re.sub(r"[^\w.@+-]+", "-", unicodedata.normalize("NFKC", str(given)))
    return name.strip("-")[:140] or "user"
