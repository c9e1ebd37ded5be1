"""What is kept for a person rather than a thread."""
