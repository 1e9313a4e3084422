"""`an_hour_ago.py FOLDER COMMAND...` runs the Headrace in FOLDER with its clock an hour slow.

What it puts off for half an hour never falls due for it, and is due at once for today's code.
"""

import runpy
import sys
from datetime import UTC, datetime, timedelta

from django.utils import timezone

if __name__ == "__main__":
    timezone.now = lambda: datetime.now(UTC) - timedelta(hours=1)
    folder = sys.argv.pop(1)
    sys.path.insert(0, folder)
    runpy.run_path(f"{folder}/manage.py", run_name="__main__")
