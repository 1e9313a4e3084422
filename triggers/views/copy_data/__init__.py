"""The Copy data wizard. Its answers travel in the address, so it stores nothing until its end."""
