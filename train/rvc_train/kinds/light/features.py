"""A clip's stored features: several takes of the same words, so that only the words are constant.

The first take is the clip itself, and each of the others a disguise.
"""

import zlib

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from rvc.core.audio.spool import Samples
from rvc_infer.encoders.hubert import ContentEncoder
from rvc_infer.encoders.layers import transform
from rvc_infer.kinds.light import features
from rvc_infer.kinds.light.features import LAYERS, MEL_BANDS
from rvc_train.kinds.light.augmentation import disguise

TAKES = 3


class TakeEncoder:
    def __init__(self, encoder: ContentEncoder) -> None:
        self._model, self._front_end = encoder.model, encoder.front_end

    @torch.inference_mode()
    def __call__(self, audio: Samples) -> np.ndarray:
        """Give (vectors, takes, content and then two frames of log-mel) in float16."""
        random = np.random.default_rng(zlib.crc32(audio.tobytes()))
        sounds = [audio, *(disguise(audio, random) for _ in range(TAKES - 1))]
        content = self._transform(torch.stack([self._project(sound) for sound in sounds]))
        mels = torch.stack([_paired_mel(sound, content.shape[1]) for sound in sounds])
        takes = torch.cat([content.float().cpu(), mels], dim=-1)
        return takes.half().transpose(0, 1).contiguous().numpy()

    def _project(self, audio: Samples) -> Tensor:
        wave = torch.tensor(features.padded_for_encoder(audio), device=self._model.device)
        return torch.as_tensor(self._model.feature_projection(self._front_end(wave)))

    def _transform(self, x: Tensor) -> Tensor:
        """All takes at once, which is much quicker."""
        encoder = self._model.encoder
        outputs = [encoder.layer_norm(x + encoder.pos_conv_embed(x))]
        for layer in encoder.layers[: max(LAYERS)]:
            outputs.append(transform(layer, outputs[-1], _attend))
        return torch.cat([outputs[number] for number in LAYERS], dim=-1)


def split_take(take: Tensor) -> tuple[Tensor, Tensor]:
    """Turn (..., vectors, stored) into content, and (..., frames, bands) of log-mel."""
    content, mel = take[..., : -2 * MEL_BANDS], take[..., -2 * MEL_BANDS :]
    return content, mel.reshape(*take.shape[:-2], -1, MEL_BANDS)


def _attend(queries: Tensor, seen: Tensor) -> Tensor:
    return F.scaled_dot_product_attention(queries, seen[0], seen[1])


def _paired_mel(audio: Samples, vectors: int) -> Tensor:
    power = features.centred_mel_power(audio, 2 * vectors)
    return features.log_mel(power / features.speech_power(power)).reshape(vectors, -1)
