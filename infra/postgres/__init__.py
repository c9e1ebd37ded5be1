"""Postgres: the pool, migrations, stores, the job queue and the embedded server."""
