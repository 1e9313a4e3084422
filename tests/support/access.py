"""Callers with a role. Each needs the database."""

from django.test import Client

from factory.access import tokens, users
from factory.access.models import User


def user_for(name, role=None):
    found = User.objects.filter(username=name).first()
    return found or User.objects.create_user(name, role=role or name)


def client_for(role, **options):
    """A browser signed in as the user named after the role."""
    client = Client(**options)
    client.force_login(user_for(str(role)), "django.contrib.auth.backends.ModelBackend")
    return client


def member(general, **in_factories):
    """A browser signed in as ana, who now has these roles."""
    users.set_roles(user_for("ana", "viewer"), general, in_factories)
    return client_for("ana")


def token_for(role, factory=""):
    return tokens.issue(str(role), str(role), factory=factory)
