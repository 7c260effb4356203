"""Grow-and-refine: merge duplicates, find contradictions, retire."""
