"""The one place where factories and definitions change, for pages, REST, admin and commands."""
