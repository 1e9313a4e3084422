"""The week ahead: all coming firings on one time axis."""
