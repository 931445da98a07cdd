"""RVC's VITS synthesizer without its posterior encoder, and with weight norm folded."""

from torch import Tensor, nn

from rvc_infer.kinds.rvc.config import SynthesizerConfig
from rvc_infer.kinds.rvc.flow import Flow
from rvc_infer.kinds.rvc.text_encoder import TextEncoder
from rvc_infer.kinds.rvc.vocoders.hifigan import Generator

LATENT_NOISE = 0.66666


class Synthesizer(nn.Module):
    def __init__(self, config: SynthesizerConfig) -> None:
        super().__init__()
        self.config = config
        self.enc_p = TextEncoder(config)
        self.dec = Generator(config)
        self.flow = Flow(config)
        self.emb_g = nn.Embedding(config.speakers, config.speaker_channels)

    def speaker_vector(self, speakers: Tensor) -> Tensor:
        """Map (batch,) numbers to (batch, channels, 1)."""
        return self.emb_g(speakers)[..., None]

    def sample_prior(self, features: Tensor, coarse: Tensor | None, noise: Tensor) -> Tensor:
        mean, log_scale = self.enc_p(features, coarse)
        return mean + LATENT_NOISE * log_scale.exp() * noise

    def synthesize(
        self,
        features: Tensor,
        coarse: Tensor | None,
        f0_hz: Tensor | None,
        speakers: Tensor,
        latent_noise: Tensor,
        excitation_noise: Tensor,
    ) -> Tensor:
        """Turn (batch, frames, width) features into (batch, 1, samples) audio in one piece.

        The noises are standard normal: (batch, latent, frames) and (batch, samples).
        """
        speaker = self.speaker_vector(speakers)
        latent = self.flow.reverse(self.sample_prior(features, coarse, latent_noise), speaker)
        excitation = self.dec.m_source(f0_hz, excitation_noise) if self.dec.m_source else None
        return self.dec(latent, excitation, speaker)
