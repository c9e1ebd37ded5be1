"""Decisions made from a message's words, where no model is needed or none is set."""
