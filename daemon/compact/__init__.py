"""`compact`: operations.py calls compaction.py, which gets its pairs from compare.py."""
