"""Moved to infra.text.terms."""

from infra.text.terms import keywords

__all__ = ["keywords"]
