"""Firing once several things have come, which event triggers and chaining triggers share."""
