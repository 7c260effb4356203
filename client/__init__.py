"""What an agent's own code imports. Standard library only."""
