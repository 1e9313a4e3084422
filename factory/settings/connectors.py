"""What file stores may reach."""
