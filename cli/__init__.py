"""The commands and the hook."""
