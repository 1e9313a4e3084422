"""Named calendars of working days."""
