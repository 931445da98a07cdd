"""A content encoder that hears each piece of audio once.

The original encodes 2.5 s again for every block. Here every layer keeps the keys and values of the
past, so a block costs only its own frames and a short look-ahead.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from rvc.core.audio.spool import Samples
from rvc.infer.content import ContentEncoder
from rvc.infer.content_layers import project, transform
from rvc.infer.frames import CONTENT_HOP_SAMPLES, CONTENT_RATE_HZ, CONTENT_WINDOW_SAMPLES

_NORM_SAMPLES = 4 * CONTENT_RATE_HZ
_OVERLAP_SAMPLES = CONTENT_WINDOW_SAMPLES - CONTENT_HOP_SAMPLES


class StreamingEncoder:
    """Vector j describes the stream's frames 2j and 2j + 1."""

    def __init__(
        self,
        encoder: ContentEncoder,
        layers: Sequence[int],
        look_ahead: int = 2,
        memory: int = 125,
        unit_variance: bool = False,
    ) -> None:
        """`look_ahead` and `memory` count vectors of 20 ms. wav2vec2 wants `unit_variance`."""
        self._encoder, self._numbers = encoder, layers
        self.look_ahead, self._memory, self._unit_variance = look_ahead, memory, unit_variance
        self._layers = encoder.model.encoder.layers[: max(layers)]
        conv = encoder.model.encoder.pos_conv_embed.conv
        self._taps = conv.kernel_size[0]
        # As (groups, taps, inputs, outputs), so that the taps of the unheard future can be cut off.
        weight = conv.weight.detach().unflatten(0, (conv.groups, -1)).permute(0, 3, 2, 1)
        self._position = weight.contiguous(), conv.bias
        self._heard = torch.zeros(_OVERLAP_SAMPLES)
        self._projected = conv.weight.new_zeros(self._taps // 2 + look_ahead, conv.in_channels)
        self._past: list[Tensor | None] = [None] * len(self._layers)

    @torch.inference_mode()
    def push(self, audio: Samples) -> list[Tensor]:
        """Take a multiple of 320 samples. Return (look_ahead + new vectors, width) for each layer.

        The last `look_ahead` vectors are provisional. They come again, first, in the next result.
        """
        model = self._encoder.model
        fresh = self._project(audio)
        self._projected = torch.cat([self._projected[-self._taps // 2 - self.look_ahead :], fresh])
        x = self._projected[-len(fresh) - self.look_ahead :]
        x = model.encoder.layer_norm(x + self._positions(len(x)))
        outputs = [x]
        for number, layer in enumerate(self._layers):
            x = transform(layer, x, partial(self._attend, number, len(fresh)))
            outputs.append(x)
        return [outputs[number].float() for number in self._numbers]

    def _project(self, audio: Samples) -> Tensor:
        """The first layer is normalised over the last few seconds, in place of the whole input."""
        self._heard = torch.cat([self._heard[-_NORM_SAMPLES:], torch.tensor(audio).float()])
        wave = (
            self._heard / self._heard.std().clamp_min(1e-8) if self._unit_variance else self._heard
        )
        first_layer = self._encoder.front_end.normalised_first_layer(wave)
        return project(self._encoder, wave[-len(audio) - _OVERLAP_SAMPLES :], *first_layer)

    def _positions(self, count: int) -> Tensor:
        """The positional convolution for the newest vectors, with silence for their future."""
        weight, bias = self._position
        ahead = min(count - 1, (self._taps - 1) // 2)
        taps = self._taps // 2 + 1 + ahead
        groups = F.pad(self._projected, (0, 0, 0, ahead)).unflatten(1, (len(weight), -1))
        patches = groups.unfold(0, taps, 1)[-count:].permute(1, 0, 3, 2).flatten(2)
        return F.gelu((patches @ weight[:, :taps].flatten(1, 2)).transpose(0, 1).flatten(1) + bias)

    def _attend(self, number: int, settled: int, queries: Tensor, seen: Tensor) -> Tensor:
        if (past := self._past[number]) is not None:
            seen = torch.cat([past, seen], dim=2)
        kept = seen.shape[2] - queries.shape[1] + settled
        self._past[number] = seen[:, :, :kept][:, :, -self._memory :]
        return F.scaled_dot_product_attention(queries[None], seen[:1], seen[1:])[0]
