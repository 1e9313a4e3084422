"""The Copy data wizard. Its answers travel in the address, and it makes nothing until its end."""
