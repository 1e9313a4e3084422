"""Activity types. A module here registers its own with `@control` or `@task`."""
