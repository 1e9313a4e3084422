"""What every child of the sentinel does first. No model may be imported here: see `start`."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import time
import uuid
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from multiprocessing.synchronize import Semaphore
from pathlib import Path
from typing import Any

import django
from django.conf import settings
from django.utils.module_loading import import_string

from runs.cluster.brake import Brake

# Forked processes that make HTTP requests abort on macOS.
context: Any = multiprocessing.get_context("spawn" if sys.platform == "darwin" else "fork")

PULSE_SECONDS = 0.5


@dataclass(frozen=True)
class Shared:
    """What a cluster's processes have in common. It has no lock that a kill could leave held."""

    cluster_id: uuid.UUID
    pid: int
    workers: int
    root: uuid.UUID | None  # if set, the cluster serves only this run and its children
    stopping: ctypes.c_bool
    work_ready: Semaphore
    brake: Brake  # the workers have its first seats, and the reserved workers the rest
    presence: Path | None

    def owner(self, pid: int | str) -> str:
        return f"{self.cluster_id.hex}:{pid}"

    def wake(self, workers: int) -> None:
        with suppress(ValueError):  # every worker already has a wake-up waiting
            for _ in range(min(workers, self.workers)):
                self.work_ready.release()


class Timer:
    """django-q2's countdown for one process, without its lock."""

    def __init__(self, seconds: float = -1) -> None:
        self._seconds = context.RawValue("f", seconds)

    @property
    def value(self) -> float:
        return float(self._seconds.value)

    @value.setter
    def value(self, seconds: float) -> None:
        self._seconds.value = seconds

    def get_lock(self) -> nullcontext[None]:
        return nullcontext()


def start(target: str, shared: Shared, timer: Timer, *args: Any) -> None:
    # A group of its own keeps Ctrl-C away, and lets one signal end all that the process started.
    os.setpgid(0, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # a background group may still log to a terminal
    threading.Thread(target=_pulse, args=(shared, timer), daemon=True).start()
    if context.get_start_method() == "spawn":
        django.setup()
    import_string(target)(shared, *args)


def _pulse(shared: Shared, timer: Timer) -> None:
    """Show the sentinel that this process is not frozen, and do not outlive the sentinel."""
    while os.getppid() == shared.pid:
        timer.value = 2 * settings.LEASE_SECONDS
        time.sleep(PULSE_SECONDS)
    kill_group(os.getpid())


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def end_with(parent: int) -> None:
    """For a thread. It asks this process to stop once its parent has gone."""
    while os.getppid() == parent:
        time.sleep(PULSE_SECONDS)
    os.kill(os.getpid(), signal.SIGTERM)
