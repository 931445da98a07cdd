"""Instant voices: a few seconds of speech, matched frame by frame and rendered through WORLD."""
