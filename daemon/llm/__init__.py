"""Runs the jobs that call a language model, within consent and budget."""
