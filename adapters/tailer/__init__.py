"""Finds log files and reads what is new in them. It knows no format. Start at reader.py."""
