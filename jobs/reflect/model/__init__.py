"""The Reflector that asks a language model."""
