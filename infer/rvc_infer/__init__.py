"""Conversion: networks, pitch, content features, retrieval and the pipeline."""

import os

# torch's CPU convolutions keep megabytes for every length that they have seen, by default 1024 of
# them. Segments all differ in length, so a long recording would gather gigabytes.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
