"""What `vouch doctor` checks."""
