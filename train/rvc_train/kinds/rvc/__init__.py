"""Training RVC's own VITS synthesizer against its discriminators."""
