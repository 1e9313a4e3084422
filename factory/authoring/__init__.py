"""Changing definitions without changing the factory: drafts, and what edits them."""
