"""What turns cost, and how they were received."""
