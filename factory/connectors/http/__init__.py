"""Outbound HTTP. Every request goes through `client`, and so past `guard`."""
