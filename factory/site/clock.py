"""What a simulated clock must do that `time_machine` does not: waits, and the times of files."""

import os
import time
from collections.abc import Callable
from pathlib import Path

# Moves the simulated clock by some seconds. None on the real one.
jump: Callable[[float], None] | None = None


def sleep(seconds: float) -> None:
    (jump or time.sleep)(seconds)


def stamp(file: Path) -> None:
    """For a file that was just written."""
    if jump:
        os.utime(file, (time.time(),) * 2)
