"""Places that hold files, a module each."""
