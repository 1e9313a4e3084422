"""Activities that run on a worker."""
