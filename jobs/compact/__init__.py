"""`compact`: merge duplicates, find contradictions, and retire what is harmful or stale."""
