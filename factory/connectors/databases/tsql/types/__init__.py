"""SQL Server's types, and their values."""
