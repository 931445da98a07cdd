"""The original RVC library's import paths, as adapters over our own library."""
