"""Reading definitions from a file, a Git-integration folder, an ARM export or a zip of these."""

from factory.definitions.sources.reading import read_path, read_upload
from factory.definitions.sources.source import SETTINGS_FILE, Entry, Source

__all__ = ["SETTINGS_FILE", "Entry", "Source", "read_path", "read_upload"]
