"""From log files and recorded runs to stored events. Start at scan.py."""
