"""The commands that read, index and search documents, and keep the glossary."""
