"""Coding agents: answering their hooks, editing their settings, and checking both."""
