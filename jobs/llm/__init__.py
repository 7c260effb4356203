"""The Reflector and Curator that use a language model."""
