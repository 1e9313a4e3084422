"""One installation: its home, logs, commands and outages."""
