"""The networks that turn an RVC voice's latent into sound. To add one, list it in VOCODERS."""

from rvc_infer.kinds.rvc.vocoders.hifigan import Generator
from rvc_infer.kinds.rvc.vocoders.mrf import MrfGenerator
from rvc_infer.kinds.rvc.vocoders.refinegan import RefineGan
from rvc_infer.kinds.rvc.vocoders.vocoder import Vocoder

# By the name that files give. A file that gives none is the first whose mark it has.
VOCODERS: dict[str, type[Vocoder]] = {
    "RefineGAN": RefineGan,
    "MRF HiFi-GAN": MrfGenerator,
    "HiFi-GAN": Generator,
}
