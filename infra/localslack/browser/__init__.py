"""The page on which a person uses the local Slack."""
