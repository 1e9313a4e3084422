"""The panes in which a form's field is chosen from what a store or database really has."""
