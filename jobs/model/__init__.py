"""What every job that asks a language model shares: the call, and reading and checking replies."""
