"""A request's card and its Edit form."""
