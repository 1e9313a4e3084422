"""Delta tables in any file store, through deltalake."""
