"""Runs the jobs that need no language model on the store."""
