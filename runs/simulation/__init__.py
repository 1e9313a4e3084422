"""The real engine, in one process, on a clock that can jump."""
