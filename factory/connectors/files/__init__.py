"""Files: the stores that hold them, and their formats."""
