"""A clip's stored features: several takes of the same words, so that only the words are constant.

The first take is the clip itself. Each disguise adds two: heard whole, and heard as it would be
live, with hardly any future.
"""

import zlib

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from rvc.core.audio.spool import Samples
from rvc.infer.content import ContentEncoder
from rvc.infer.content_layers import transform
from rvc.infer.light import features
from rvc.infer.light.features import LAYERS, MEL_BANDS
from rvc.train.light.disguise import disguise

DISGUISES = 2
TAKES = 1 + 2 * DISGUISES
WHOLE_TAKES = (0, *range(1, TAKES, 2))
LIVE_TAKES = tuple(range(2, TAKES, 2))

_LIVE_SIGHT_VECTORS = (1, 4)
_LIVE_BLOCK_VECTORS = (2, 6)


class TakeEncoder:
    def __init__(self, encoder: ContentEncoder) -> None:
        self._model, self._front_end = encoder.model, encoder.front_end

    @torch.inference_mode()
    def __call__(self, audio: Samples) -> np.ndarray:
        """Give (vectors, takes, content and then two frames of log-mel) in float16."""
        random = np.random.default_rng(zlib.crc32(audio.tobytes()))
        placed, blocks, mels = [], [], []
        for number in range(1 + DISGUISES):
            sound = disguise(audio, random) if number else audio
            x = self._project(sound)
            hearings = [(len(x), len(x))]
            if number:
                sight = int(random.integers(*_LIVE_SIGHT_VECTORS))
                hearings.append((sight, int(random.integers(*_LIVE_BLOCK_VECTORS))))
            power = features.centred_mel_power(sound, 2 * len(x))
            mel = features.log_mel(power / features.speech_power(power)).reshape(len(x), -1)
            for sight, block in hearings:
                placed.append(self._place(x, sight))
                blocks.append(torch.arange(len(x), device=x.device) // block)
                mels.append(mel)
        content = self._transform(torch.stack(placed), torch.stack(blocks)).float().cpu()
        takes = torch.cat([content, torch.stack(mels)], dim=-1)
        return takes.half().transpose(0, 1).contiguous().numpy()

    def _project(self, audio: Samples) -> Tensor:
        wave = torch.tensor(features.padded_for_encoder(audio), device=self._model.device)
        return torch.as_tensor(self._model.feature_projection(self._front_end(wave)))

    def _place(self, x: Tensor, sight: int) -> Tensor:
        """Add positions that see `sight` vectors ahead."""
        encoder = self._model.encoder
        conv = encoder.pos_conv_embed.conv
        behind = conv.padding[0]
        weight = conv.weight[:, :, : behind + 1 + sight]
        padded = F.pad(x.T, (behind, weight.shape[2] - behind - 1))
        positions = F.gelu(F.conv1d(padded, weight, conv.bias, groups=conv.groups)).T
        return torch.as_tensor(encoder.layer_norm(x + positions))

    def _transform(self, x: Tensor, blocks: Tensor) -> Tensor:
        """All takes at once, which is much quicker. Attention sees to the end of its block."""
        visible = (blocks[:, None] <= blocks[:, :, None])[:, None]

        def attend(queries: Tensor, seen: Tensor) -> Tensor:
            return F.scaled_dot_product_attention(queries, seen[0], seen[1], visible)

        outputs = [x]
        for layer in self._model.encoder.layers[: max(LAYERS)]:
            outputs.append(transform(layer, outputs[-1], attend))
        return torch.cat([outputs[number] for number in LAYERS], dim=-1)


def split_take(take: Tensor) -> tuple[Tensor, Tensor]:
    """Turn (..., vectors, stored) into content, and (..., frames, bands) of log-mel."""
    content, mel = take[..., : -2 * MEL_BANDS], take[..., -2 * MEL_BANDS :]
    return content, mel.reshape(*take.shape[:-2], -1, MEL_BANDS)
