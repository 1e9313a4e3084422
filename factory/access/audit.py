"""The audit log. Shared functions write to it, so every way in is covered."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from factory.access.models import AuditEntry

# Outside a request, the caller is someone with a shell on the server.
_actor: ContextVar[object] = ContextVar("actor", default="command line")


def actor() -> str:
    return str(_actor.get())


@contextmanager
def acting_as(who: object) -> Iterator[None]:
    before = _actor.set(who)
    try:
        yield
    finally:
        _actor.reset(before)


def identify(who: object) -> None:
    """Name the actor for the rest of the enclosing `acting_as`, which every request has."""
    _actor.set(who)


def record(action: str, target: object, *, factory: object = "", detail: str = "") -> None:
    """Note that the actor did `action` ("started") to `target` ("trigger nightly")."""
    AuditEntry.objects.create(
        actor=actor(), action=action, target=str(target), factory=str(factory), detail=detail
    )


def signed_in(user: object, **_: object) -> None:
    with acting_as(user):
        record("signed in", "")
