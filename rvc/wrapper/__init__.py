"""The original RVC library's server, as an adapter over our own API."""
