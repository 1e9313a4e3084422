"""Xml, as a source. Each file is one document, which mappings address as if it were JSON."""
