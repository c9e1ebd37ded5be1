"""MCP servers, through the official SDK: their settings, connections, tools and results."""
