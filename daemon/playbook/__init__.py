"""Reading and editing bullets, with `history` and `undo`."""
