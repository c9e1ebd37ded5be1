"""A scripted model behind a server that speaks the providers' protocols."""
