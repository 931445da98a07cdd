"""Base models: the catalogue, downloading, and opening weight files."""
