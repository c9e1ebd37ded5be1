"""What operators use: the HTTP server, the doctor and the app's manifest."""
