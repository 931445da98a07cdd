"""Separating vocals from music."""
