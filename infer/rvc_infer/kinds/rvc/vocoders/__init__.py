"""The networks that turn an RVC voice's latent into sound. To add one, list it in VOCODERS."""

from rvc_infer.kinds.rvc.vocoders.hifigan import Generator
from rvc_infer.kinds.rvc.vocoders.vocoder import Vocoder

VOCODERS: dict[str, type[Vocoder]] = {"HiFi-GAN": Generator}  # by the name that files give
