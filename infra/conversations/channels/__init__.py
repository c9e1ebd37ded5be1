"""What is kept for a channel: its own settings, its uncalled turns and its rehearsals."""
