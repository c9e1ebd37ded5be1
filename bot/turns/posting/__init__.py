"""What a thread shows in Slack: progress, cards and posts."""
