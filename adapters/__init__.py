"""Log bytes to events: one file per format, and the tailer."""
