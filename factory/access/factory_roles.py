"""Users' roles in single factories. `users` changes them, under a lock on the user's row."""

from collections.abc import Mapping

from factory.access import audit
from factory.access.models import FACTORY_ROLES, FactoryRole, User
from factory.access.roles import INCLUDES, Role
from factory.definitions import names
from factory.definitions.base import describe
from factory.errors import Refused
from factory.fields import storable


def checked(general: str, in_factories: Mapping[str, str]) -> dict[str, str]:
    if general == Role.ADMIN and in_factories:
        raise Refused(
            "An admin is an admin in every factory. Take away the roles in "
            f"{', '.join(sorted(in_factories))}, or choose another role."
        )
    seen: dict[str, str] = {}
    for name, role in in_factories.items():
        if not names.is_factory_name(name):
            shown = describe(storable(name))
            raise Refused(f"A factory's name must be {names.FACTORY_RULE}, not {shown}.")
        if role not in dict(FACTORY_ROLES):
            raise Refused(f"A role in one factory is viewer, operator or editor, not '{role}'.")
        if seen.setdefault(name.lower(), role) != role:
            raise Refused(f"There are two roles for {name}.")
    return dict(in_factories)


def stored(user: User) -> dict[str, str]:
    return dict(FactoryRole.objects.filter(user=user).values_list("factory", "role"))


def members(factory_name: str) -> list[tuple[User, str]]:
    """The active users who see a factory, each with their role there if it is not the general."""
    rows = FactoryRole.objects.filter(factory__iexact=factory_name)
    own = dict(rows.values_list("user", "role"))
    active = User.objects.filter(is_active=True).order_by("username")
    return [(user, own.get(user.pk, "")) for user in active if user.role or user.pk in own]


def differ(user: User, wanted: Mapping[str, str]) -> bool:
    def lowered(roles: Mapping[str, str]) -> dict[str, str]:
        return {name.lower(): role for name, role in roles.items()}

    return lowered(stored(user)) != lowered(wanted)


def replace(user: User, in_factories: Mapping[str, str] | None) -> None:
    """None keeps the roles, if they suit the user's general role."""
    given = checked(user.role, stored(user) if in_factories is None else in_factories)
    wanted = {name.lower(): (name, role) for name, role in given.items()}
    for row in FactoryRole.objects.filter(user=user).order_by("factory"):
        _, role = wanted.pop(row.factory.lower(), ("", ""))
        if role != row.role:
            _change(row, role)
    for name, role in wanted.values():
        _change(FactoryRole(user=user, factory=name), role)
    vars(user).pop("in_factories", None)


def end(factory_name: str) -> None:
    """For a deleted factory: in a later namesake, nobody may have more than their general role.

    A role that is lower stays, so that making production anew does not open it to every editor.
    So does one from the provider, which would only give it again.
    """
    rows = FactoryRole.objects.filter(factory__iexact=factory_name, user__identity=None)
    for row in rows.select_related("user"):
        if row.role not in INCLUDES.get(row.user.role, ()):
            _change(row, "")


def _change(row: FactoryRole, role: str) -> None:
    detail = f"role in {row.factory}: {role or 'removed'}" + f" (was {row.role})" * bool(row.role)
    audit.record("changed", f"user {row.user}", factory=row.factory, detail=detail)
    row.role = role
    if role:
        row.save()
    else:
        row.delete()
