"""The process that owns the store, and the operations that it offers."""
