"""The assistant as LangGraph graphs. Knows nothing of Slack."""
