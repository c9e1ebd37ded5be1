"""What admins see: sources, the glossary and usage."""
