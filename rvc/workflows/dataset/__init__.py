"""Getting recordings ready for training."""
