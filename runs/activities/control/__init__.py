"""Activities that run in the loop, and so touch nothing but the database."""
