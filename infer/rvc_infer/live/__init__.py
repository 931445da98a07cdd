"""Converting a voice while it speaks."""
