"""Corrective RAG: retrieve, grade, search the web if approved, write and check."""
