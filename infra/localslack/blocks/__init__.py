"""Block Kit as Slack accepts and shows it."""
