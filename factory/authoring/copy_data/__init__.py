"""From the answers of the Copy data wizard to ordinary datasets and a pipeline."""
