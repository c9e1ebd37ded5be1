"""What Vouch has put in Slack, or has yet to."""
