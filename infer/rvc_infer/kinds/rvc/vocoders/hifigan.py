"""The HiFi-GAN generator, driven by a sine at the wanted pitch. This is its plain definition."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rvc_infer.kinds.rvc.config import APPLIO_UPSAMPLING, STANDARD_UPSAMPLING, SynthesizerConfig
from rvc_infer.kinds.rvc.vocoders.sines import AMPLITUDE, VOICED_NOISE, in_float64
from rvc_infer.kinds.rvc.vocoders.vocoder import Vocoder
from rvc_infer.weights import Shapes

SLOPE = 0.1
LAST_SLOPE = 0.01
_KNOWN_UPSAMPLING = (*STANDARD_UPSAMPLING.values(), *APPLIO_UPSAMPLING.values())
_DILATIONS, FACTORS = 11, 12  # places in a voice's config list
_LARGEST_STEP = 64


class Excitation(nn.Module):
    def __init__(self, hop: int) -> None:
        super().__init__()
        self.hop = hop
        self.l_linear = nn.Linear(1, 1)

    def forward(self, f0_hz: Tensor, noise: Tensor) -> Tensor:
        """A frame of 10 ms advances the phase by f0 / 100 cycles."""
        cycles = in_float64(f0_hz) / 100
        starts = cycles.cumsum(-1) - cycles
        starts = (starts - starts.floor()).float().to(f0_hz.device)
        f0_hz = f0_hz.float()[..., None]
        within = torch.arange(1, self.hop + 1, device=f0_hz.device) / (100 * self.hop)
        sine = torch.sin(2 * math.pi * (starts[..., None] + f0_hz * within))
        noise = noise.float().reshape(sine.shape)
        voiced = AMPLITUDE * sine + VOICED_NOISE * noise
        wave = torch.where(f0_hz > 0, voiced, AMPLITUDE / 3 * noise).flatten(1)[:, None]
        weight, bias = self.l_linear.weight, self.l_linear.bias
        return torch.tanh(wave * weight.float() + bias.float()).to(weight.dtype)


class ResidualBlock(nn.Module):
    def __init__(
        self,
        channels: int,
        kernel: int,
        dilations: tuple[int, ...],
        kind: str,
        slope: float = SLOPE,
    ) -> None:
        super().__init__()
        self.slope = slope

        def convs(each_dilation: tuple[int, ...]) -> nn.ModuleList:
            return nn.ModuleList(
                nn.Conv1d(channels, channels, kernel, dilation=d, padding=d * (kernel // 2))
                for d in each_dilation
            )

        if kind == "1":
            self.convs1, self.convs2 = convs(dilations), convs((1,) * len(dilations))
        else:
            self.convs = convs(dilations[:2])

    def branches(self) -> list[tuple[nn.Conv1d, ...]]:
        """Each branch is a chain of convolutions whose result is added to its input."""
        return list(zip(*self.children(), strict=True))

    def forward(self, x: Tensor) -> Tensor:
        for branch in self.branches():
            change = x
            for conv in branch:
                change = conv(F.leaky_relu(change, self.slope))
            x = x + change
        return x


class Generator(Vocoder):
    mark = "dec.ups."

    def __init__(self, config: SynthesizerConfig) -> None:
        super().__init__(config)
        factors = config.upsample_factors
        widths = [config.decoder_channels >> stage for stage in range(len(factors) + 1)]
        self.m_source: nn.Module | None = Excitation(config.hop) if config.uses_pitch else None
        self.noise_convs = nn.ModuleList(
            _excitation_conv(width, math.prod(factors[stage + 1 :]))
            for stage, width in enumerate(widths[1:] if config.uses_pitch else [])
        )
        self.conv_pre = nn.Conv1d(config.latent_channels, widths[0], 7, padding=3)
        self.ups = nn.ModuleList(
            _upsampler(width, factor, kernel)
            for width, factor, kernel in zip(widths, factors, config.upsample_kernels, strict=False)
        )
        self.resblocks = nn.ModuleList(
            ResidualBlock(width, kernel, dilations, config.block_type)
            for width in widths[1:]
            for kernel, dilations in zip(config.block_kernels, config.block_dilations, strict=True)
        )
        self.conv_post = nn.Conv1d(widths[-1], 1, 7, padding=3, bias=False)
        self.cond = nn.Conv1d(config.speaker_channels, widths[0], 1)

    @staticmethod
    def read_config(shapes: Shapes, listed: Sequence[Any] | None) -> dict[str, Any]:
        convs = "convs1" if shapes.has("dec.resblocks.0.convs1.") else "convs"
        found = read_upsampling(shapes, listed, "dec.ups", f"dec.resblocks.{{}}.{convs}.0")
        return found | {"block_type": "1" if convs == "convs1" else "2"}

    def excite(self, f0_hz: Tensor | None, noise: Tensor) -> Tensor | None:
        return self.m_source(f0_hz, noise) if self.m_source else None

    def upsamplers(self) -> nn.ModuleList:
        return self.ups

    def blocks_of(self, stage: int) -> list[ResidualBlock]:
        count = len(self.resblocks) // len(self.ups)
        blocks = [block for block in self.resblocks if isinstance(block, ResidualBlock)]
        return blocks[stage * count : (stage + 1) * count]

    def forward(self, latent: Tensor, excitation: Tensor | None, speaker: Tensor) -> Tensor:
        x = self.conv_pre(latent) + self.cond(speaker)
        for stage, upsample in enumerate(self.upsamplers()):
            x = upsample(F.leaky_relu(x, SLOPE))
            if excitation is not None:
                x = x + self.noise_convs[stage](excitation)
            first, *others = (block(x) for block in self.blocks_of(stage))
            x = sum(others, first) / (1 + len(others))
        return self.conv_post(F.leaky_relu(x, LAST_SLOPE)).tanh()


def read_upsampling(
    shapes: Shapes, listed: Sequence[Any] | None, upsamplers: str, first_conv: str
) -> dict[str, Any]:
    """`first_conv` names a block's first convolution, with {} for the block's number."""
    stages = len(listed[FACTORS]) if listed else shapes.count(upsamplers)
    kernels = tuple(shapes[f"{upsamplers}.{stage}.weight"][2] for stage in range(stages))
    factors = whole_steps(listed[FACTORS]) if listed else _usual_factors(shapes, kernels)
    dilations = listed[_DILATIONS] if listed else SynthesizerConfig.block_dilations
    blocks = (shapes[f"{first_conv.format(n)}.weight"] for n in range(len(dilations)))
    return {
        "upsample_factors": factors,
        "upsample_kernels": kernels,
        "block_kernels": tuple(shape[2] for shape in blocks),
        "block_dilations": tuple(map(whole_steps, dilations)),
        "decoder_channels": shapes["dec.conv_pre.weight"][0],
        "latent_channels": shapes["dec.conv_pre.weight"][1],
    }


def _upsampler(width: int, factor: int, kernel: int) -> nn.ConvTranspose1d:
    odd = factor % 2  # only in Applio's voices
    padding = (factor + 1) // 2 if odd else (kernel - factor) // 2
    return nn.ConvTranspose1d(width, width // 2, kernel, factor, padding, output_padding=odd)


def _excitation_conv(width: int, stride: int) -> nn.Conv1d:
    return nn.Conv1d(1, width, 2 * stride - stride % 2, stride, padding=stride // 2)


def whole_steps(values: Sequence[Any]) -> tuple[int, ...]:
    steps = tuple(map(int, values))
    if not steps or steps != tuple(values) or not all(0 < step <= _LARGEST_STEP for step in steps):
        raise ValueError(values)
    return steps


def _usual_factors(shapes: Shapes, kernels: tuple[int, ...]) -> tuple[int, ...]:
    """Only v1 at 32 and 48 kHz share their kernels; another tensor's size tells those apart."""
    candidates = [factors for factors, known in _KNOWN_UPSAMPLING if known == kernels]
    if len(set(candidates)) == 1:
        return candidates[0]
    if shapes.has("dec.noise_convs.0.weight"):
        return candidates[shapes["dec.noise_convs.0.weight"][2] != 64]
    return candidates[shapes["enc_q.pre.weight"][1] != 513]
