"""The vocabulary. Nothing here does I/O."""
