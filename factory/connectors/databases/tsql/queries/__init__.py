"""Queries, compiled for SQLite.

SQLite scans, joins, groups and sorts. Every expression gets its T-SQL type, and is computed by a
Python function that SQLite calls, so that none of SQLite's own conversions decides a result.
"""
