"""Formats that are stored as text: Markdown, HTML, mail, CSV and plain text."""
