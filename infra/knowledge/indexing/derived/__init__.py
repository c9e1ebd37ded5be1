"""The two indexes that are derived from the log in Postgres, and what keeps each in step."""
