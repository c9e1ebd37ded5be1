"""Turning documents, the thread and web pages into sources that a reply can cite."""
