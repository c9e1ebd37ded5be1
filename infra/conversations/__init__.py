"""What Postgres holds of conversations: threads, inbox, outbox, and the audit record."""
