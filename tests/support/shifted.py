"""`headrace`, with its clock moved by the seconds that the file CLOCK_SHIFT holds."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.utils import timezone

from factory.cli import main


def now():
    shift = int(Path(os.environ["CLOCK_SHIFT"]).read_text())
    return datetime.now(UTC) + timedelta(seconds=shift)


if __name__ == "__main__":
    timezone.now = now
    main()
