"""Blocks and attached files."""
