"""RVC voices: their files, their index and their renderer."""
