"""Standardises a term: rules, similarity, the model, then a person."""
