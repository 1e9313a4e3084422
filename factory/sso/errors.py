from factory.errors import Refused


class NoAnswer(Refused):
    """The provider is down, or what it sent cannot be used. That says nothing about the person."""

    status = 503


class Denied(Refused):
    """The provider, or the roles that it gives, keep this person out."""

    status = 403
