"""Running T-SQL on a database that is not SQL Server: sqlglot, and what it leaves to us."""
