"""The resident process: its schedule, its socket and its life under systemd."""
