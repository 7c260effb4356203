"""Projects: listing them, and moving work from one to another."""
