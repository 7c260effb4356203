"""The operations that a model may call as tools."""
