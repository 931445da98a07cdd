"""The synthesizer as it is trained: with its posterior encoder, and with weight norm."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from rvc_infer.kinds.rvc.config import SynthesizerConfig
from rvc_infer.kinds.rvc.flow import GatedStack
from rvc_infer.kinds.rvc.synthesizer import Synthesizer
from rvc_infer.kinds.rvc.vocoders.hifigan import Generator
from rvc_train.kinds.rvc.examples import Batch, cut_segments
from rvc_train.settings import TrainingSettings

_SEGMENT_FRAMES = {32_000: 40, 40_000: 32}
_SEGMENT_FRAMES_AT_48K = {"v1": 24, "v2": 36}


@dataclass(frozen=True)
class Design:
    config: SynthesizerConfig
    posterior_layers: int = 16
    discriminator_narrowing: int = 1

    @classmethod
    def of(cls, settings: TrainingSettings) -> "Design":
        config = SynthesizerConfig.standard(settings.version, settings.rate_hz, settings.uses_pitch)
        if settings.network == "full":
            return cls(config)
        small = replace(
            config,
            latent_channels=32,
            hidden_channels=64,
            feed_forward_channels=128,
            layers=2,
            block_kernels=(3, 5, 7),
            decoder_channels=128,
            speaker_channels=32,
        )
        return cls(small, posterior_layers=4, discriminator_narrowing=16)

    @property
    def segment_frames(self) -> int:
        at_48k = _SEGMENT_FRAMES_AT_48K[self.config.version]
        return _SEGMENT_FRAMES.get(self.config.sample_rate, at_48k)


class PosteriorEncoder(nn.Module):
    def __init__(self, config: SynthesizerConfig, layers: int) -> None:
        super().__init__()
        self.pre = nn.Conv1d(config.spectrogram_bins, config.hidden_channels, 1)
        self.enc = GatedStack(config.hidden_channels, layers, config.speaker_channels)
        self.proj = nn.Conv1d(config.hidden_channels, 2 * config.latent_channels, 1)

    def forward(self, linear: Tensor, speaker: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        """Map a (batch, bins, frames) spectrogram to the latents' mean and log scale."""
        return (self.proj(self.enc(self.pre(linear) * mask, speaker, mask)) * mask).chunk(2, dim=1)


class TrainedSynthesizer(Synthesizer):
    def __init__(self, design: Design) -> None:
        super().__init__(design.config)
        self.segment_frames = design.segment_frames
        self.enc_q = PosteriorEncoder(design.config, design.posterior_layers)
        assert isinstance(self.dec, Generator), "the one vocoder that is trained"
        stacks = [module for module in self.modules() if isinstance(module, GatedStack)]
        for part in (self.dec.ups, self.dec.resblocks, *stacks):
            for layer in list(part.modules()):
                if isinstance(layer, nn.Conv1d | nn.ConvTranspose1d):
                    weight_norm(layer)
        # RVC numbers its optimiser's state in this order, and can then resume our checkpoints.
        order = ["dec", "enc_q", "flow", "emb_g"]
        order.insert(0 if design.config.version == "v1" else len(order), "enc_p")
        self._modules = {name: self._modules[name] for name in order}

    def forward(
        self, batch: Batch, starts: Tensor, noise: torch.Generator | None
    ) -> dict[str, Tensor]:
        """Rebuild a segment of each example from its spectrogram. No generator means no noise."""

        def drawn(*shape: int) -> Tensor:
            if noise is None:
                return torch.zeros(shape, device=starts.device)
            return torch.randn(shape, generator=noise, device=starts.device)

        speaker = self.speaker_vector(batch.speakers)
        prior_mean, prior_log_scale = self.enc_p(batch.features, batch.coarse, batch.mask)
        mean, log_scale = self.enc_q(batch.linear, speaker, batch.mask)
        latent = (mean + log_scale.exp() * drawn(*mean.shape)) * batch.mask
        f0_hz = cut_segments(batch.f0_hz[:, None], starts, self.segment_frames)[:, 0]
        excitation = self.dec.excite(f0_hz, drawn(*f0_hz.shape, self.config.hop))
        segments = cut_segments(latent, starts, self.segment_frames)
        return {
            "prior_mean": prior_mean,
            "prior_log_scale": prior_log_scale,
            "posterior_mean": mean,
            "posterior_log_scale": log_scale,
            "flowed": self.flow(latent, speaker, batch.mask),
            "generated": self.dec(segments, excitation, speaker),
        }
