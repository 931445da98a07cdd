"""Spectra, and the WORLD vocoder."""
