"""Single sign-on, which HEADRACE_OIDC_ISSUER turns on."""

import os
import re
from importlib.util import find_spec

from factory.settings.variables import choice, env, number, refuse
from factory.sso.addresses import is_protected

_NEEDED = [f"HEADRACE_OIDC_{name}" for name in ("ISSUER", "CLIENT_ID", "CLIENT_SECRET", "ROLES")]
_OPTIONAL = [f"HEADRACE_OIDC_{name}" for name in ("ROLES_CLAIM", "SCOPES", "RECHECK_SECONDS")]
_RULE = re.compile(r"(.+?)\s*=\s*(viewer|operator|editor|admin)(?:@([^@=\s]+))?", re.IGNORECASE)


def _require_all_or_none() -> None:
    given = sorted(name for name in os.environ if name.startswith("HEADRACE_OIDC_"))
    for name in given:
        if name not in _NEEDED + _OPTIONAL:
            refuse(name, f"is no setting. There are {', '.join(_NEEDED + _OPTIONAL)}")
    if given and (missing := [name for name in _NEEDED if not os.environ.get(name, "").strip()]):
        refuse(given[0], f"is set, so single sign-on also needs {', '.join(missing)}")
    if given and not (find_spec("authlib") and find_spec("requests")):
        refuse(_NEEDED[0], "needs the `sso` extra: install Headrace as '.[sso]'")


def _issuer(name: str) -> str:
    """As written: a final slash is a part of it."""
    url = os.environ.get(name, "").strip()
    if url and (not is_protected(url) or re.search(r"[?#@\s]|/\.well-known/", url)):
        example = "https://id.example.com/realms/acme"
        refuse(
            name, f"must be the provider's issuer, such as {example}. Only loopback may use http"
        )
    return url


def roles_of(text: str, name: str = "HEADRACE_OIDC_ROLES") -> dict[str, dict[str, str]]:
    """Each group's roles by factory, with its general role under an empty name."""
    groups: dict[str, dict[str, str]] = {}
    for entry in filter(None, map(str.strip, re.split("[,\n]", text))):
        from factory.definitions.names import FACTORY_RULE, is_factory_name  # slow to import

        if not (rule := _RULE.fullmatch(entry)):
            form = "GROUP=ROLE or GROUP=ROLE@FACTORY, with viewer, operator, editor or admin"
            refuse(name, f"must list {form}, not {entry!r}")
        role, factory = rule[2].lower(), (rule[3] or "").lower()
        roles = groups.setdefault(rule[1], {})
        if factory and not is_factory_name(factory):
            refuse(name, f"has {entry!r}, but a factory's name is {FACTORY_RULE}")
        if roles.setdefault(factory, role) != role:
            refuse(name, f"gives {rule[1]!r} two roles in {factory or 'all factories'}")
        if "admin" in roles.values() and any(roles):
            refuse(name, f"limits {rule[1]!r} in a factory, but an admin has the whole server")
    if text and not groups:
        refuse(name, "names no group")
    return groups


_require_all_or_none()
OIDC_ISSUER: str = _issuer("HEADRACE_OIDC_ISSUER")
OIDC_CLIENT_ID: str = os.environ.get("HEADRACE_OIDC_CLIENT_ID", "").strip()
# The name avoids HEADRACE_SECRET_*, which definitions may read.
OIDC_CLIENT_SECRET: str = os.environ.get("HEADRACE_OIDC_CLIENT_SECRET", "").strip()
OIDC_ROLES = roles_of(os.environ.get("HEADRACE_OIDC_ROLES", ""))
OIDC_ROLES_CLAIM: str = env.str("HEADRACE_OIDC_ROLES_CLAIM", default="groups").strip()
_scopes = env.str("HEADRACE_OIDC_SCOPES", default="profile email").replace(",", " ").split()
OIDC_SCOPES = " ".join(dict.fromkeys(["openid", *_scopes]))
OIDC_RECHECK_SECONDS = number("HEADRACE_OIDC_RECHECK_SECONDS", 600, least=2, most=86_400)

PASSWORDS = choice("HEADRACE_PASSWORDS", "on", "off") == "on"
if not PASSWORDS and not OIDC_ISSUER:
    refuse("HEADRACE_PASSWORDS", "can be off only with single sign-on: set HEADRACE_OIDC_ISSUER")
