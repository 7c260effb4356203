"""Finds what must be redacted. Start at named.py; ../redact.py runs the finders."""
