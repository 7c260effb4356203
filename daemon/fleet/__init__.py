"""Tokens and metrics, for one daemon that serves many hosts."""
