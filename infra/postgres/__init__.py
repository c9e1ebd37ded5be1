"""Postgres, with no domain: the pool, migrations, the job queue and backups."""
