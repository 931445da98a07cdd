"""The folder logs/NAME/ and what it holds."""
