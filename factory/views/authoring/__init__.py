"""The editor: a canvas, forms and JSON over one draft."""
