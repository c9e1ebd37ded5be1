"""The commands that run the assistant or look into it."""
