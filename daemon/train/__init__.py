"""`train`: learns from a task set."""
