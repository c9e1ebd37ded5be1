"""The buttons and forms of experts and of documents' owners."""
