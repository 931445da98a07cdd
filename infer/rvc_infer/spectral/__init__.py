"""What instant and light voices share: spectral envelopes, and the vocoder that plays them."""
