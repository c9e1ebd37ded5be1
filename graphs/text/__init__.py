"""Text as the graphs write it: Markdown, links, citations and fixed sentences."""
