"""What every part of the index shares in Postgres: its state, its log and its audiences."""
