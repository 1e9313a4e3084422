"""What file stores may reach, and what one Copy may use."""

import os

from factory.settings.home import env

# Folders outside the home that linked services and bindings may name.
LOCAL_ROOTS: list[str] = env.list("HEADRACE_LOCAL_ROOTS", default=[])

# DuckDB's share, per activity. Past it, DuckDB spills to the scratch folder.
COPY_MEMORY_MB: int = env.int("HEADRACE_COPY_MEMORY_MB", default=400)
COPY_THREADS: int = env.int("HEADRACE_COPY_THREADS", default=min(os.cpu_count() or 1, 4))

# The most that one compressed file or archive may unpack to.
COPY_UNPACK_GB: float = env.float("HEADRACE_COPY_UNPACK_GB", default=20)
