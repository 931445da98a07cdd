"""What is done to the sound and its pitch, before and after the voice."""
