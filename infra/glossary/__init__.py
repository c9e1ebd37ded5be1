"""The team's standard terms, and the other ways in which people write them."""
