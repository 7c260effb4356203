"""`connect` and `disconnect`: editing the coding agents' settings."""
