"""Callers with a role. Each needs the database."""

from django.test import Client

from factory.access import tokens
from factory.access.models import User


def user_for(role):
    return User.objects.filter(username=role).first() or User.objects.create_user(role, role=role)


def client_for(role, **options):
    """A browser signed in as the user named after the role."""
    client = Client(**options)
    client.force_login(user_for(str(role)), "django.contrib.auth.backends.ModelBackend")
    return client


def token_for(role, factory=""):
    return tokens.issue(str(role), str(role), factory=factory)
