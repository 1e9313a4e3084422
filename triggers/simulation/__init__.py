"""Triggers and runs on a simulated clock, for `headrace simulate` and the pytest plugin."""
