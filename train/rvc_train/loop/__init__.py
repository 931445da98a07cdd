"""The training loop that every kind of voice shares."""
