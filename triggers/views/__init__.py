"""The pages that all kinds of trigger share."""
