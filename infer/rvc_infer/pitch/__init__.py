"""Pitch tracking. A track is float64 Hz at 100 frames a second, with 0 where unvoiced."""
