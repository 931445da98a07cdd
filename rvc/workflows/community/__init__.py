"""Exchanging voices with the rest of the RVC world: search, import and export."""
