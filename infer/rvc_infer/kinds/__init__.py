"""The kinds of voice. None imports another."""
