"""Servers that each person uses with their own account: tokens, sign-ins and tools."""
