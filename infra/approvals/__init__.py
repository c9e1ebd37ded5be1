"""Requests for approval, the ledger of decisions, and the executor of approved actions."""
