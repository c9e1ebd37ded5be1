"""Confined Python: the tool that runs approved code, and its back ends."""
