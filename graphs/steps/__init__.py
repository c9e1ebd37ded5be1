"""What the graphs' steps share: the turn as they see it, its sentences and its markup."""
