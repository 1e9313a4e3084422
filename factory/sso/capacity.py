"""Keeps a provider that hangs from taking all of the web server's threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from factory.sso.errors import NoAnswer

MOST_THREADS = 3
PATIENCE_SECONDS = 3
_turns = threading.BoundedSemaphore(MOST_THREADS)
_is_failing = threading.Event()


def patience() -> float:
    """How long a request may wait for others' calls: not at all, while calls are failing."""
    return 0 if _is_failing.is_set() else PATIENCE_SECONDS


@contextmanager
def turn() -> Iterator[None]:
    """Surrounds each call to the provider."""
    if not _turns.acquire(timeout=patience()):
        _is_failing.set()
        raise NoAnswer("The sign-in provider is slow to answer.")
    try:
        yield
    except OSError:  # as all errors of `requests` are
        _is_failing.set()
        raise
    finally:
        _turns.release()


def answered() -> None:
    _is_failing.clear()
