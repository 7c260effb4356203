"""`doctor` and its checks."""
