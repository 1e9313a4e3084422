"""SQL databases. Only `connector` and `kinds` are light: import the rest where it is used."""
