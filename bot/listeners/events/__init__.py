"""What Slack reports of messages, channels and people."""
