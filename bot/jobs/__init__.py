"""Background work besides turns, and the worker that runs it all."""
