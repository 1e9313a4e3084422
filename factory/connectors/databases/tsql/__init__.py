"""T-SQL. Its scripts run here on any database, and its SQL with its own rules on SQLite."""
