"""Faster ways to run HiFi-GAN, and the choice among them. A vocoder plays without them."""
