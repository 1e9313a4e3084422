"""SQL files and database projects, deployed into a sandbox."""
