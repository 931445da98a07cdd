"""Training a light voice from nothing."""
