"""Measuring what finishes a song: clean-up, tuning, the mix and its loudness."""
