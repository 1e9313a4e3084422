"""Backups that restore into either database, and into any later release.

A backup is a zip file: `manifest.json` (the format, and the migrations that were applied),
`keys/`, `ids.json` (the last id that each table gave out), and in `tables/` a JSON Lines file for
each table, with the column names on its first line.
"""

FORMAT = 1
MANIFEST = "manifest.json"
