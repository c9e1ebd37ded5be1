"""The team's documents: sources, readers, the index and search."""
