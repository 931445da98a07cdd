"""The flow between the prior's latents and the generator's."""

import torch
from torch import Tensor, nn

from rvc_infer.kinds.rvc.config import SynthesizerConfig
from rvc_infer.kinds.rvc.text_encoder import masked

_KERNEL = 5
_COUPLINGS = 4
_LAYERS_PER_COUPLING = 3
REACH_FRAMES = _COUPLINGS * _LAYERS_PER_COUPLING * (_KERNEL // 2)


class GatedStack(nn.Module):
    """WaveNet layers without dilation. In files, all their convolutions have weight norm."""

    def __init__(self, channels: int, layers: int, speaker_channels: int) -> None:
        super().__init__()
        self.in_layers = nn.ModuleList(
            nn.Conv1d(channels, 2 * channels, _KERNEL, padding=_KERNEL // 2) for _ in range(layers)
        )
        self.res_skip_layers = nn.ModuleList(
            nn.Conv1d(channels, channels if number == layers - 1 else 2 * channels, 1)
            for number in range(layers)
        )
        self.cond_layer = nn.Conv1d(speaker_channels, 2 * channels * layers, 1)

    def forward(self, x: Tensor, speaker: Tensor, mask: Tensor | None) -> Tensor:
        layers = len(self.in_layers)
        total = torch.zeros_like(x)
        for number, condition in enumerate(self.cond_layer(speaker).chunk(layers, dim=1)):
            signal, gate = (self.in_layers[number](x) + condition).chunk(2, dim=1)
            skip = self.res_skip_layers[number](signal.tanh() * gate.sigmoid())
            if number < layers - 1:
                residual, skip = skip.chunk(2, dim=1)
                x = masked(x + residual, mask)
            total = total + skip
        return masked(total, mask)


class Coupling(nn.Module):
    def __init__(self, config: SynthesizerConfig) -> None:
        super().__init__()
        half, hidden = config.latent_channels // 2, config.hidden_channels
        self.pre = nn.Conv1d(half, hidden, 1)
        self.enc = GatedStack(hidden, _LAYERS_PER_COUPLING, config.speaker_channels)
        self.post = nn.Conv1d(hidden, half, 1)
        for parameter in self.post.parameters():
            nn.init.zeros_(parameter)

    def forward(self, x: Tensor, speaker: Tensor, mask: Tensor | None, sign: int) -> Tensor:
        kept, moved = x.chunk(2, dim=1)
        shift = self.post(self.enc(masked(self.pre(kept), mask), speaker, mask))
        return torch.cat([kept, masked(moved + sign * shift, mask)], dim=1)


class Flow(nn.Module):
    def __init__(self, config: SynthesizerConfig) -> None:
        super().__init__()
        # The odd numbers are the flips between couplings, which have no tensors.
        self.flows = nn.ModuleDict({str(2 * n): Coupling(config) for n in range(_COUPLINGS)})

    def forward(self, x: Tensor, speaker: Tensor, mask: Tensor | None = None) -> Tensor:
        """The direction of training: from the generator's latents to the prior's."""
        for coupling in self.flows.values():
            x = coupling(x, speaker, mask, 1).flip(1)
        return x

    def reverse(self, x: Tensor, speaker: Tensor, mask: Tensor | None = None) -> Tensor:
        for coupling in reversed(list(self.flows.values())):
            x = coupling(x.flip(1), speaker, mask, -1)
        return x
