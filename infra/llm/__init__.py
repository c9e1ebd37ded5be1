"""The client for chat models."""
