"""Runs the Curator on the lessons whose evidence has changed."""
