"""`learn`: one pass of the loop, on request."""
