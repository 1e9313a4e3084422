"""A statement at a time, from the SQL of a definition to that of the database that stands in."""
