"""The HiFi-GAN generator, driven by a sine at the wanted pitch. This is its plain definition."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rvc_infer.kinds.rvc.config import SynthesizerConfig

SLOPE = 0.1
LAST_SLOPE = 0.01
_SINE_AMPLITUDE = 0.1
_VOICED_NOISE = 0.003


class Excitation(nn.Module):
    def __init__(self, hop: int) -> None:
        super().__init__()
        self.hop = hop
        self.l_linear = nn.Linear(1, 1)

    def forward(self, f0_hz: Tensor, noise: Tensor, first_phase: float = 0) -> Tensor:
        """Turn (batch, frames) pitch and (batch, samples) noise into (batch, 1, samples).

        `first_phase` is in cycles. A frame of 10 ms advances the phase by f0 / 100.
        """
        # Summed per frame in float64, which Apple's GPUs lack: float32 drifts audibly in seconds.
        cycles = (f0_hz.cpu() if f0_hz.is_mps else f0_hz).double() / 100
        starts = cycles.cumsum(-1) - cycles + first_phase
        starts = (starts - starts.floor()).float().to(f0_hz.device)
        f0_hz = f0_hz.float()[..., None]
        within = torch.arange(1, self.hop + 1, device=f0_hz.device) / (100 * self.hop)
        sine = torch.sin(2 * math.pi * (starts[..., None] + f0_hz * within))
        noise = noise.float().reshape(sine.shape)
        voiced = _SINE_AMPLITUDE * sine + _VOICED_NOISE * noise
        wave = torch.where(f0_hz > 0, voiced, _SINE_AMPLITUDE / 3 * noise).flatten(1)[:, None]
        weight, bias = self.l_linear.weight, self.l_linear.bias
        return torch.tanh(wave * weight.float() + bias.float()).to(weight.dtype)


class ResidualBlock(nn.Module):
    def __init__(self, channels: int, kernel: int, dilations: tuple[int, ...], kind: str) -> None:
        super().__init__()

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
                change = conv(F.leaky_relu(change, SLOPE))
            x = x + change
        return x


class Generator(nn.Module):
    """In files, `ups` and `resblocks` have weight norm."""

    def __init__(self, config: SynthesizerConfig) -> None:
        super().__init__()
        factors = config.upsample_factors
        widths = [config.decoder_channels >> stage for stage in range(len(factors) + 1)]
        self.m_source = Excitation(config.hop) if config.uses_pitch else None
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

    def blocks_of(self, stage: int) -> list[ResidualBlock]:
        count = len(self.resblocks) // len(self.ups)
        blocks = [block for block in self.resblocks if isinstance(block, ResidualBlock)]
        return blocks[stage * count : (stage + 1) * count]

    def forward(self, latent: Tensor, excitation: Tensor | None, speaker: Tensor) -> Tensor:
        """Turn (batch, latent, frames) into (batch, 1, frames * hop) audio."""
        x = self.conv_pre(latent) + self.cond(speaker)
        for stage, upsample in enumerate(self.ups):
            x = upsample(F.leaky_relu(x, SLOPE))
            if excitation is not None:
                x = x + self.noise_convs[stage](excitation)
            first, *others = (block(x) for block in self.blocks_of(stage))
            x = sum(others, first) / (1 + len(others))
        return self.conv_post(F.leaky_relu(x, LAST_SLOPE)).tanh()


def _upsampler(width: int, factor: int, kernel: int) -> nn.ConvTranspose1d:
    odd = factor % 2  # only in Applio's voices
    padding = (factor + 1) // 2 if odd else (kernel - factor) // 2
    return nn.ConvTranspose1d(width, width // 2, kernel, factor, padding, output_padding=odd)


def _excitation_conv(width: int, stride: int) -> nn.Conv1d:
    return nn.Conv1d(1, width, 2 * stride - stride % 2, stride, padding=stride // 2)
