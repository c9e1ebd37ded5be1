"""With a model: one loop of retrieval, the model, its tools and the check."""
