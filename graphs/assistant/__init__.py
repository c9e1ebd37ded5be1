"""The entry graph: routes a turn to chat, research, code or a person."""
