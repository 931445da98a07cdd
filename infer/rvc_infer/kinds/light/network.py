"""The network of a light voice. It encodes a unit for every 20 ms, and decodes those to spectra.

Units hold what is said and little of who says it, so retrieval happens between the two halves.
In files the encoder is `listener`, the decoder `speaker`, and its look-ahead `glance`.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rvc_infer.bands import interpolation
from rvc_infer.kinds.light.features import MEL_BANDS
from rvc_infer.spectral import world

LOOK_AHEAD_FRAMES = 2
_KERNEL = 5
_BLOCKS = 3
_BANDS_PER_BREATH = 6
_LOG_POWER_SPREAD = 3


@dataclass(frozen=True)
class Shape:
    sample_rate: int
    content_width: int
    width: int = 256
    unit_width: int = 64


class Past:
    """What each block of one half of a network saw just before the steps that it is given."""

    def __init__(self) -> None:
        self.advance = 0  # the steps from the start of this call to that of the next
        self._steps: dict[nn.Module, Tensor] = {}

    def before(self, block: nn.Module, padded: Tensor, count: int) -> None:
        if block in self._steps:
            padded[:, :count] = self._steps[block]
        self._steps[block] = padded[:, self.advance : self.advance + count]


class Network(nn.Module):
    content_centre: Tensor
    content_spread: Tensor
    mel_centre: Tensor
    envelope_centre: Tensor
    pitch_limits_hz: Tensor
    to_breath_bands: Tensor

    def __init__(self, shape: Shape, dropout: float = 0) -> None:
        super().__init__()
        self.shape = shape
        width, bands = shape.width, len(world.band_hz(shape.sample_rate))
        knots = np.linspace(0, bands - 1, bands // _BANDS_PER_BREATH)
        self.register_buffer("content_centre", torch.zeros(shape.content_width))
        self.register_buffer("content_spread", torch.ones(shape.content_width))
        self.register_buffer("mel_centre", torch.zeros(MEL_BANDS))
        self.register_buffer("envelope_centre", torch.zeros(bands))
        self.register_buffer("pitch_limits_hz", torch.tensor([80.0, 400.0]))
        to_bands = torch.tensor(interpolation(knots, np.arange(bands)))
        self.register_buffer("to_breath_bands", to_bands, persistent=False)
        self.content_in = nn.Linear(shape.content_width, width)
        self.mel_in = nn.Linear(2 * MEL_BANDS, width)
        self.listener = _Stack(width, dropout)
        self.unit_out = nn.Linear(width, shape.unit_width)
        self.unit_in = nn.Linear(shape.unit_width, width)
        self.prosody_in = nn.Linear(4, width)
        self.glance = _Block(width, dropout, LOOK_AHEAD_FRAMES)
        self.speaker = _Stack(width, dropout, _BLOCKS - 1)
        self.envelope_out = nn.Linear(width, bands)
        self.breath_out = nn.Linear(width, len(knots))
        for head in (self.envelope_out, self.breath_out):
            nn.init.normal_(head.weight, std=0.002)
            nn.init.zeros_(head.bias)

    def standardise(self, content: Tensor, mel: Tensor) -> tuple[Tensor, Tensor]:
        content = (content - self.content_centre) / self.content_spread
        return content, (mel - self.mel_centre) / _LOG_POWER_SPREAD

    def encode(
        self, content: Tensor, mel: Tensor, noise: float = 0, past: Past | None = None
    ) -> Tensor:
        """Take standardised (batch, vectors, width) content and (batch, frames, bands) mel."""
        x = self.content_in(content) + self.mel_in(mel.unflatten(1, (-1, 2)).flatten(2))
        x = x + noise * torch.randn_like(x) if noise else x
        return F.layer_norm(self.unit_out(self.listener(x, past)), (self.shape.unit_width,))

    def decode(
        self,
        units: Tensor,
        f0_hz: Tensor,
        voiced: Tensor,
        loudness: Tensor,
        past: Past | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Give the vocoder's envelope and breath, for speech of power 1.

        The pitch has no gaps, and the loudness is log power relative to the speech's.
        """
        low, high = self.pitch_limits_hz
        # Notes that the speaker never reached keep the timbre of the nearest one.
        pitch = 4 * (f0_hz.clamp(low, high) / (low * high).sqrt()).log()
        loudness, voiced = loudness / _LOG_POWER_SPREAD + 1, voiced.to(pitch)
        x = self.unit_in(units).repeat_interleave(2, dim=1)
        x = x + self.prosody_in(torch.stack([pitch, pitch * voiced, voiced, loudness], dim=-1))
        x = self.speaker(self.glance(x, past), past)
        envelope = self.envelope_centre + _LOG_POWER_SPREAD * self.envelope_out(x)
        return envelope, _LOG_POWER_SPREAD * self.breath_out(x) @ self.to_breath_bands


class _Block(nn.Module):
    """A ConvNeXt block over (batch, time, width) that sees `ahead` steps of the future."""

    def __init__(self, width: int, dropout: float, ahead: int = 0) -> None:
        super().__init__()
        self._padding = (0, 0, _KERNEL - 1 - ahead, ahead)
        taps = 0.2 * torch.randn(_KERNEL, width)
        taps[_KERNEL - 1 - ahead] += 0.5
        self.taps = nn.Parameter(taps)
        self.mix = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.GELU(),
            nn.Linear(2 * width, width),
            nn.Dropout(dropout),
        )

    def forward(self, x: Tensor, past: Past | None) -> Tensor:
        # Shifted sums train faster on a CPU than a depthwise convolution does.
        padded, steps = F.pad(x, self._padding), x.shape[1]
        if past:
            past.before(self, padded, self._padding[2])
        mixed = padded[:, :steps] * self.taps[0]
        for lag in range(1, _KERNEL):
            mixed = torch.addcmul(mixed, padded[:, lag : lag + steps], self.taps[lag])
        return x + torch.as_tensor(self.mix(mixed))


class _Stack(nn.ModuleList):
    def __init__(self, width: int, dropout: float, blocks: int = _BLOCKS) -> None:
        super().__init__([*(_Block(width, dropout) for _ in range(blocks)), nn.LayerNorm(width)])

    def forward(self, x: Tensor, past: Past | None) -> Tensor:
        *blocks, norm = self
        for block in blocks:
            x = block(x, past)
        return torch.as_tensor(norm(x))
