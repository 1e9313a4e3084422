"""The steps of a Copy: read parts, map and convert their rows, write them."""
