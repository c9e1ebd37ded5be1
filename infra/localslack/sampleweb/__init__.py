"""A small fictional web for the demo and the tests."""
