"""Parse, store, acknowledge. Nothing here waits for a turn."""
