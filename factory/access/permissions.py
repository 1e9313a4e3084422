"""The role behind each of Django's permissions, so that the admin follows the same rules."""

from django.conf import settings

from factory.access.roles import Role

# Any other app, such as this one or a library's, is for admins.
CHANGED_BY = {
    "factory": Role.EDITOR,
    "runs": Role.OPERATOR,
    "triggers": Role.EDITOR,
    "schedule": Role.EDITOR,
    "tumbling": Role.EDITOR,
    "events": Role.EDITOR,
    "chaining": Role.EDITOR,
    "sets": Role.EDITOR,
    "alerts": Role.EDITOR,
}


def is_withheld(permission: str) -> bool:
    """A django-q2 schedule calls any Python function, which is as much as a Custom activity."""
    runs_code = permission in ("django_q.add_schedule", "django_q.change_schedule")
    return runs_code and not settings.CUSTOM_COMMANDS


def role_to_see(app: str) -> Role:
    return Role.VIEWER if app in CHANGED_BY else Role.ADMIN


def role_for(permission: str) -> Role:
    app, _, codename = permission.partition(".")
    action, _, model = codename.partition("_")
    if model == "binding":
        return Role.ADMIN
    if action == "view":
        return role_to_see(app)
    # A factory's row says whether it is a sandbox, and history is evidence.
    if model == "factory" or (app == "runs" and action != "change"):
        return Role.ADMIN
    return CHANGED_BY.get(app, Role.ADMIN)
