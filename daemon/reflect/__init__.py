"""Runs the Reflectors on the sessions that wait for them."""
