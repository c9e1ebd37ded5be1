"""Without a model: search, quote, and offer a way on."""
