"""Conversation and live questions, through a model with tools."""
