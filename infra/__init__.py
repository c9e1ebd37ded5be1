"""The outside world. Knows nothing of graphs or the bot."""
