"""Applio's MRF HiFi-GAN: RVC's generator with nine harmonics, and other names for its parts."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from rvc_infer.kinds.rvc.config import SynthesizerConfig
from rvc_infer.kinds.rvc.vocoders import sines
from rvc_infer.kinds.rvc.vocoders.hifigan import Generator, ResidualBlock, read_upsampling
from rvc_infer.weights import Shapes

HARMONICS = 9


class Harmonics(nn.Module):
    def __init__(self, hop: int) -> None:
        super().__init__()
        self.hop = hop
        self.l_linear = nn.Linear(HARMONICS, 1)
        # Applio draws these anew for each call. Kept, they let live blocks join without a seam.
        self.phases = [0.0] * HARMONICS

    def forward(self, f0_hz: Tensor, noise: Tensor) -> Tensor:
        held = sines.in_float64(f0_hz)[..., None].expand(-1, -1, self.hop).flatten(1)
        waves = sines.harmonics(held, 100 * self.hop, noise, self.phases)
        weight, bias = self.l_linear.weight, self.l_linear.bias
        return torch.tanh(weight.float() @ waves + bias.float()).to(weight.dtype)


class _Layers(ResidualBlock):
    """The same block, stored as a list of pairs."""

    def __init__(self, block: ResidualBlock) -> None:
        nn.Module.__init__(self)
        pairs = (nn.ModuleDict({"conv1": a, "conv2": b}) for a, b in block.branches())
        self.layers, self.slope = nn.ModuleList(pairs), block.slope

    def branches(self) -> list[tuple[nn.Conv1d, ...]]:
        layers: Any = self.layers
        return [tuple(layer.values()) for layer in layers]


class MrfGenerator(Generator):
    mark = "dec.mrfs."
    noises = HARMONICS
    normed = r"conv_pre|conv_post|upsamples\..*|mrfs\..*"
    is_strict = True

    def __init__(self, config: SynthesizerConfig) -> None:
        super().__init__(config)
        stages = [Generator.blocks_of(self, stage) for stage in range(len(self.ups))]
        self.mrfs = nn.ModuleList(nn.ModuleList(map(_Layers, blocks)) for blocks in stages)
        self.upsamples = self.ups
        del self.ups, self.resblocks
        self.m_source = Harmonics(config.hop)
        self.conv_post = nn.Conv1d(self.conv_post.in_channels, 1, 7, padding=3)

    @staticmethod
    def read_config(shapes: Shapes, listed: Sequence[Any] | None) -> dict[str, Any]:
        return read_upsampling(shapes, listed, "dec.upsamples", "dec.mrfs.0.{}.layers.0.conv1")

    def upsamplers(self) -> nn.ModuleList:
        return self.upsamples

    def blocks_of(self, stage: int) -> list[ResidualBlock]:
        return [block for block in self.mrfs[stage].children() if isinstance(block, _Layers)]
