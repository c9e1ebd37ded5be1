"""From documents to stored passages, and the indexes that are derived from them."""
