"""The trigger pane: forms that read a trigger's JSON, and write back only what was changed."""
