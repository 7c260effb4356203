"""Kernel context: memory blocks, attached files and artifacts."""
