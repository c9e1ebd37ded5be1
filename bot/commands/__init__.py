"""What the words after /vouch do."""
