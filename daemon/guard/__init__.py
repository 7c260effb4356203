"""`guard`: have the hook deny a shell call, with a bullet as the reason."""
