"""Slack's Web API as the rest of the bot needs it."""
