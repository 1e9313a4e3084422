"""Connections to the data that pipelines read and write: file stores, formats and databases."""
