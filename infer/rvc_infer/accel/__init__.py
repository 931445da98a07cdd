"""Faster or smaller ways to compute the same. Everything works without them."""
