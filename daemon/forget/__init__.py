"""`forget`. operations.py makes a tombstone, tombstones.py saves it, and erase.py applies it."""
