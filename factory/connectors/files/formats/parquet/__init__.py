"""Parquet, which is also how the rows of other typed formats reach DuckDB and leave it."""
