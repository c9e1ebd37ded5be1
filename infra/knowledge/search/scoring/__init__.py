"""How well a text matches a question."""
