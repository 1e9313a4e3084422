"""XML values. Importing a module of this package loads lxml, so callers do it on first use."""
