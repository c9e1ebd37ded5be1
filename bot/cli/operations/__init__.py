"""The commands that install, run and look after a bot."""
