"""Headrace's own database: backends, fast reads and writes, and backups."""
