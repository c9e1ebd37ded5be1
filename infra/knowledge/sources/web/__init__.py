"""The crawler of sites."""
