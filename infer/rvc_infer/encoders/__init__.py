"""Content encoders, which describe what is said and not who says it."""
