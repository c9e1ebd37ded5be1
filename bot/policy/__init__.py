"""Who may do what, with which tools, within which limits and in which language."""
