"""What each kind of voice trains. None imports another."""
