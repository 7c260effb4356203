"""What keeps memory blocks current."""
