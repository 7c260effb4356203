"""`eval`: replays logs to show what the hook would have done."""
