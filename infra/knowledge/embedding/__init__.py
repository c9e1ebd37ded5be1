"""Texts as vectors, from a local model or a hosted one."""
