"""Reading, converting and writing rows, for Copy, Lookup and previews."""
