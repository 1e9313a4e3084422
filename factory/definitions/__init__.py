"""ADF's JSON as typed models, and the files that hold it. Nothing here knows Django."""
