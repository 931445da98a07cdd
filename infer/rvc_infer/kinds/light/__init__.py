"""Light voices: a small network that drives a harmonic-plus-noise vocoder."""
