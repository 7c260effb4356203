"""The built-in Reflector, which needs no language model."""
