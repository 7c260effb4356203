"""Everything that users and agents can ask for, each written once."""
