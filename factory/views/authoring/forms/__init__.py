"""The inspector: Django forms made from `shapes.Setting`, which patch a draft by path."""
