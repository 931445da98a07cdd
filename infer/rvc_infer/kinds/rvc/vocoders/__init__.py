"""The networks that turn an RVC voice's latent into sound."""
