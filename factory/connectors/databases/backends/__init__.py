"""One module for each database that Headrace can connect to."""
