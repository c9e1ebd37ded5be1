"""The outside world. Knows nothing of graphs or the bot."""

from infra import compat

compat.install()
