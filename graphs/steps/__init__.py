"""What the steps of both graphs share."""
