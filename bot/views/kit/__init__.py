"""The pieces of Block Kit that every view is built from."""
