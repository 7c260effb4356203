"""`compact`: operations.py calls compaction.py, which gets its verdicts from compare.py."""
