"""Each person's own rights, mirrored from the services. The database's functions apply them."""
