"""Applio's RefineGAN, as it has been since August 2025. This is its plain definition.

It is a U-Net. The way down takes the excitation to the frame rate, and the way up refines the
latent with what the way down saw at each rate.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rvc_infer.kinds.rvc.config import SynthesizerConfig
from rvc_infer.kinds.rvc.vocoders import sines
from rvc_infer.kinds.rvc.vocoders.hifigan import FACTORS, ResidualBlock, whole_steps
from rvc_infer.kinds.rvc.vocoders.vocoder import Draw, Vocoder
from rvc_infer.weights import Shapes

SLOPE = 0.2
STAGES = 4
_ZERO_CROSSINGS, _ROLL_OFF, _KAISER_BETA = 64, 0.9475937167399596, 14.769656459379492


class _Sine(nn.Module):
    def __init__(self, hop: int) -> None:
        super().__init__()
        self.hop = hop
        self.merge = nn.Sequential(nn.Linear(1, 1, bias=False))

    def forward(self, f0_hz: Tensor, noise: Tensor) -> Tensor:
        """The pitch is stretched and not held, so it glides to 0 Hz at the edge of a vowel."""
        f0_hz = sines.in_float64(f0_hz)[..., None]
        earlier = torch.cat([f0_hz[:, :1], f0_hz[:, :-1]], dim=1)
        later = torch.cat([f0_hz[:, 1:], f0_hz[:, -1:]], dim=1)
        offsets = (np.arange(self.hop) + 0.5) / self.hop - 0.5  # from a frame's centre, in frames
        back, ahead = (f0_hz.new_tensor(np.maximum(each, 0)) for each in (-offsets, offsets))
        stretched = f0_hz + (earlier - f0_hz) * back + (later - f0_hz) * ahead
        wave = sines.harmonics(stretched.flatten(1), 100 * self.hop, noise, [0])
        (weight,) = self.merge.parameters()
        return torch.tanh(wave * weight.float()).to(weight.dtype)


class NoiseGain(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(channels))

    def forward(self, x: Tensor, draw: Draw | None) -> Tensor:
        return F.leaky_relu(x + self.weight[:, None] * draw(x) if draw else x, SLOPE)


class UpBlock(nn.Module):
    def __init__(self, channels: int, config: SynthesizerConfig) -> None:
        """It takes twice its `channels` from below, and half of them from the way down."""
        super().__init__()
        self.input_conv = nn.Conv1d(2 * channels + channels // 2, channels, 7, padding=3)
        self.blocks = nn.ModuleList(
            nn.ModuleList(
                [
                    NoiseGain(channels),
                    ResidualBlock(channels, kernel, dilations, "1", SLOPE),
                    NoiseGain(channels),
                ]
            )
            for kernel, dilations in zip(config.block_kernels, config.block_dilations, strict=True)
        )

    def stacks(self) -> list[tuple[Any, ...]]:
        """Each is a residual block between two noise gains."""
        return [tuple(stack.children()) for stack in self.blocks]

    def forward(self, x: Tensor, draw: Draw | None) -> Tensor:
        x = self.input_conv(x)
        first, *others = (
            after(block(before(x, draw)), draw) for before, block, after in self.stacks()
        )
        return sum(others, first) / (1 + len(others))


class RefineGan(Vocoder):
    mark = "dec.mel_conv."
    draws_noise = True
    margin_frames = 96
    normed = r"pre_conv|mel_conv|conv_post|downsample_blocks\.\d|.*\.convs[12]\.\d"
    is_strict = True

    def __init__(self, config: SynthesizerConfig) -> None:
        super().__init__(config)
        self.factors = config.upsample_factors
        widths = [config.decoder_channels >> stage for stage in range(1, STAGES + 2)]
        self.m_source = _Sine(config.hop)
        self.pre_conv = nn.Conv1d(1, widths[-1], 7, padding=3)
        self.downsample_blocks = nn.ModuleList(
            nn.Conv1d(width, 2 * width, 7, padding=3) for width in widths[:0:-1]
        )
        self.mel_conv = nn.Conv1d(config.latent_channels, widths[0], 7, padding=3)
        self.cond = nn.Conv1d(config.speaker_channels, widths[0], 1)
        self.upsample_conv_blocks = nn.ModuleList(UpBlock(width, config) for width in widths[:-1])
        self.conv_post = nn.Conv1d(widths[-2], 1, 7, padding=3, bias=False)

    @staticmethod
    def read_config(shapes: Shapes, listed: Sequence[Any] | None) -> dict[str, Any]:
        if not listed or len(factors := whole_steps(listed[FACTORS])) != STAGES:
            raise ValueError(listed)
        channels, latent_channels, _ = shapes["dec.mel_conv.weight"]
        return {
            "upsample_factors": factors,
            "upsample_kernels": tuple(2 * factor for factor in factors),  # It has none.
            "decoder_channels": 2 * channels,
            "latent_channels": latent_channels,
        }

    def excite(self, f0_hz: Tensor | None, noise: Tensor) -> Tensor:
        return self.m_source(f0_hz, noise)

    def descend(self, excitation: Tensor) -> list[Tensor]:
        """Return the excitation's channels at the frame rate, then at each stage's output rate."""
        x, skips = self.pre_conv(excitation), []
        for conv, factor in zip(self.downsample_blocks, self.factors[::-1], strict=True):
            skips.append(F.leaky_relu(x, SLOPE))
            x = conv(decimate(skips[-1], factor))
        return [x, *skips[::-1]]

    def forward(
        self, latent: Tensor, excitation: Tensor | None, speaker: Tensor, draw: Draw | None = None
    ) -> Tensor:
        assert excitation is not None
        lowest, *skips = self.descend(excitation)
        x = torch.cat([self.mel_conv(latent) + self.cond(speaker), lowest], dim=1)
        for block, factor, skip in zip(self.upsample_conv_blocks, self.factors, skips, strict=True):
            x = F.interpolate(F.leaky_relu(x, SLOPE), scale_factor=float(factor), mode="linear")
            x = block(torch.cat([x, skip], dim=1), draw)
        return self.conv_post(F.leaky_relu(x, SLOPE)).tanh()

    def sound(self, *inputs: Any, draw: Draw | None) -> Tensor:
        return self(*inputs, draw)


def decimate(x: Tensor, factor: int) -> Tensor:
    """Low-pass each channel of (batch, channels, samples), and keep every `factor`th sample."""
    taps, channels = x.new_tensor(_low_pass(factor)), int(x.shape[1])
    reach = (len(taps) - factor) // 2
    padded = F.pad(x, (reach, reach))
    return F.conv1d(padded, taps.expand(channels, 1, -1), stride=factor, groups=channels)


@cache
def _low_pass(factor: int) -> np.ndarray:
    reach = math.ceil(_ZERO_CROSSINGS * factor / _ROLL_OFF)
    times = np.arange(-reach, reach + factor) * _ROLL_OFF / factor
    times = np.clip(times, -_ZERO_CROSSINGS, _ZERO_CROSSINGS)
    window = np.i0(_KAISER_BETA * np.sqrt(1 - (times / _ZERO_CROSSINGS) ** 2)) / np.i0(_KAISER_BETA)
    return _ROLL_OFF / factor * np.sinc(times) * window
