"""Converting recordings to files."""
