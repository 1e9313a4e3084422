"""The steps of the loop and of the watchers."""

from datetime import datetime


def fire(now: datetime) -> datetime | None:
    return None


def watch_local(now: datetime) -> datetime | None:
    return None


def watch_remote(now: datetime) -> datetime | None:
    return None
