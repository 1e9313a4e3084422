"""Turns changes to the files of a store into events."""
