"""From a question to ranked passages, and a verdict on whether they answer it."""
