"""Tools that reach outside services. Only the executor calls them."""
