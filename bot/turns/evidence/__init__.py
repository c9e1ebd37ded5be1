"""Gathering what a conversation supplies for a turn: its thread, forwards and files."""
