"""Stores, services and their rules. Knows nothing of graphs or the bot."""
