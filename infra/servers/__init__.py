"""The embedded Postgres and Chroma: found or installed, started, shared and stopped."""
