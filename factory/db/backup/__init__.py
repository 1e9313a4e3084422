"""Backups that restore into either database, and into any later release.

A backup is a zip file: `manifest.json` (the format, and the migrations that were applied),
`keys/`, `ids.json` (the last id that each table gave out), and in `tables/` a JSON Lines file for
each table, with the column names on its first line. One with data also has `data.jsonl`, which
lists the folders, links and files, and says which member of `data/` holds each file.
"""

FORMAT = 1
# A release that would restore the rows and drop the files takes this for a later one's.
FORMAT_WITH_DATA = 2
MANIFEST = "manifest.json"
