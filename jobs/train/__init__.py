"""Offline adaptation: a task set, the Generator that attempts it, and the validation gate."""
