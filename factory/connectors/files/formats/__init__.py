"""Kinds of file that hold rows, a module each."""
