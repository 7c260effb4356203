"""Sleep-time work: plain data in, plain data out."""
