"""The App Home: each person's queue, and the admins' pages."""
